"""The settings of event detection, grouped by the stage that reads them."""

from vastream.core.settings import Names, Settings, StreamSettings, setting


class TextSettings(Settings):
    sample: float = setting(1.0, "Sampling", "The share of posts that is analysed.", ge=0.001, le=1)
    sources: Names = setting(
        (), "Sources", "Analyse only the posts of these files or feeds. Empty means all."
    )
    stop_words: Names = setting((), "Stop words", "Words to ignore, besides the built-in ones.")
    keep_words: Names = setting((), "Kept words", "Built-in stop words to analyse after all.")


class BurstSettings(Settings):
    min_posts: int = setting(
        3, "Posts for a word", "A word or pair needs this many originals.", unit="posts", ge=2, le=1_000_000
    )
    min_ratio: float = setting(
        4.0, "Rise", "A word or pair bursts at this multiple of its usual share.", unit="×", ge=1, le=1_000
    )
    min_score: float = setting(
        4.0,
        "Divergence",
        "How unlikely a word's or pair's count must be by chance.",
        unit="nats",
        ge=0,
        le=1_000_000,
    )
    max_words: int = setting(
        2_000,
        "Words in the graph",
        "Only this many bursting words, those of highest divergence, enter the graph.",
        unit="words",
        ge=10,
        le=10_000,
    )
    half_life: int = setting(
        48,
        "History half-life",
        "A window's weight in the history halves after this.",
        unit="windows",
        ge=1,
        le=100_000,
    )


class GraphSettings(Settings):
    min_lift: float = setting(
        3.0,
        "Lift of a link",
        "Two words are linked when they meet this many times as often as chance would have it.",
        unit="×",
        ge=1,
        le=1_000,
    )
    resolution: float = setting(
        1.0, "Resolution", "Higher values cut the graph into smaller clusters.", ge=0.1, le=10
    )


class EventChecks(Settings):
    min_posts: int = setting(
        5, "Posts for an event", "An event needs this many originals.", unit="posts", ge=2, le=1_000_000
    )
    min_share: float = setting(
        0.0002, "Share for an event", "An event also needs this share of the window's originals.", ge=0, le=1
    )
    min_keywords: int = setting(
        3, "Keywords for a birth", "A new event needs this many bursting keywords.", unit="words", ge=1, le=20
    )
    min_ratio: float = setting(
        6.0,
        "Rise of an event",
        "An event's keywords must on average stand at this multiple of their usual share.",
        unit="×",
        ge=1,
        le=10_000,
    )
    min_variety: float = setting(
        0.25,
        "Variety",
        "This share of an event's words must lie outside what nearly all its posts repeat. Spam has less.",
        ge=0,
        le=1,
    )
    min_authors: int = setting(
        3, "Authors", "An event needs this many authors, where they are known.", unit="authors", ge=1, le=50
    )
    min_fit: float = setting(
        0.0,
        "Fit of a post",
        "The log odds at which a post joins an event. Higher is purer; lower gathers more.",
        unit="nats",
        ge=-5,
        le=50,
    )


class StorySettings(Settings):
    continue_above: float = setting(
        0.3, "Similarity to continue", "A cluster this similar to a live event continues it.", ge=0.01, le=1
    )
    merge_above: float = setting(
        0.5, "Similarity to merge", "Two events this similar become one.", ge=0.01, le=1
    )
    split_below: float = setting(
        0.1,
        "Similarity to split",
        "An event splits when two large parts of it are less similar than this.",
        ge=0,
        le=1,
    )
    min_likeness: float = setting(
        0.15,
        "Likeness to its past",
        "A live event's posts must stay this similar to its earlier ones.",
        ge=0,
        le=1,
    )
    patience: int = setting(
        12,
        "Patience",
        "An event dies when nobody has posted about it for this long.",
        unit="windows",
        ge=1,
        le=10_000,
    )
    habit: int = setting(
        500,
        "Habit",
        "An event's posts stay out of the history until it is this old. Then it slowly becomes normal.",
        unit="windows",
        ge=0,
        le=1_000_000,
    )


class EventSettings(StreamSettings):
    text: TextSettings = TextSettings()
    burst: BurstSettings = BurstSettings()
    graph: GraphSettings = GraphSettings()
    event: EventChecks = EventChecks()
    story: StorySettings = StorySettings()
