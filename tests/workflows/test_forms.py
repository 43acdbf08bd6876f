import pytest

from vastream.core.errors import InputError
from vastream.core.workflow import Workflow
from vastream.tasks.workflows import forms
from vastream.tasks.workflows.catalog import catalog, parameters, workflow
from vastream.tasks.workspace import load_pipeline


def test_each_setting_is_a_described_field_with_its_bounds(stream):
    fields = {each.key: each for each in workflow("toy_refine").fields}
    assert {each.key for each in stream.pipeline.settings.describe()} < set(fields)
    assert (fields["weight"].type, fields["weight"].low, fields["weight"].high) == ("integer", 1, 9)
    assert (fields["idle"].type, fields["idle"].low, fields["idle"].high) == ("duration", 1, 86_400)
    assert all(each.description for each in fields.values())


def test_workflows_survive_as_plain_data_and_each_task_follows_those_that_it_needs():
    for found in catalog().workflows:
        assert Workflow.of(found.data()) == found
        for at, task in enumerate(found.tasks):
            assert {*task.after, *filter(None, [task.each])} <= {each.name for each in found.tasks[:at]}


@pytest.mark.parametrize(
    ("pipeline", "tasks"),
    [("events", "T1 T1.1 T2 T2.1 T3 T4 T5"), ("rivers", "T1 T1.1 T1.2 T2 T3 T4 T5 T6")],
)
def test_each_task_of_the_paper_is_a_task(pipeline, tasks):
    titles = [task.title for each in catalog().workflows if each.pipeline == pipeline for task in each.tasks]
    assert set(tasks.split()) <= {title.split()[0] for title in titles}


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"event.min_posts": 1}, "event.min_posts cannot be"),
        ({"burst.min_ratio": "nan"}, "burst.min_ratio cannot be"),
        ({"window": 0}, "window cannot be"),
        ({"min_ratio": 3}, "Did you mean burst.min_ratio or event.min_ratio"),
        ({"sweep": "event.min_posts=5,1"}, 'event.min_posts cannot be "1"'),
        ({"sweep": "event.min_posts"}, "KEY=VALUE,VALUE"),
        ({"sweep": "nothing=1"}, "unknown setting"),
        ({"sweep": ["window=1h", "window=2h"]}, "twice"),
        (
            {"sweep": [f"{key}=3,4,5,6,7" for key in ("burst.min_posts", "event.min_posts", "story.habit")]},
            "125 candidates",
        ),
        ({"start": "teatime"}, "start cannot be"),
        ({"start": "2024-03-05", "end": "2024-03-05T00:30+01:00"}, "end must come after start"),
        ({"version": "-1"}, "version cannot be"),
        ({"even_if_worse": "perhaps"}, "even_if_worse cannot be"),
        ({"why": "x" * 10_001}, "why is too long"),
    ],
)
def test_what_is_wrong_is_refused_by_its_name(given, told):
    with pytest.raises(InputError, match=told):
        parameters(workflow("events_refine"), given)


def test_page_command_line_and_airflow_make_the_same_request():
    found = workflow("events_refine")
    typed = {
        "window": "1h",
        "text.stop_words": "a, b",
        "event.min_posts": " 8",
        "why": "",
        "even_if_worse": "no",
    }
    sent = {"window": 3_600, "text.stop_words": ["a", "b"], "event.min_posts": 8, "sweep": None}
    assert parameters(found, typed) == parameters(found, sent) == parameters(found, parameters(found, sent))


def test_sweep_is_every_combination_over_the_fixed_settings():
    found = workflow("events_refine")
    given = {"window": "1h", "sweep": "event.min_posts=5, 10,5\ntext.stop_words=a,b;c"}
    settings = [
        load_pipeline("events").settings.changed(each)
        for each in forms.candidates(found, parameters(found, given))
    ]
    assert [(each.event.min_posts, each.text.stop_words) for each in settings] == [
        (posts, words) for posts in (5, 10) for words in (("a", "b"), ("c",))
    ]
    assert {each.window.seconds for each in settings} == {3_600}


def test_setting_of_text_can_be_emptied_but_an_empty_number_is_left_as_it_is(stream):
    assert parameters(workflow("toy_refine"), {"poison": "", "weight": "", "why": ""}) == {"poison": ""}
