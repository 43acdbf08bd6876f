// Reads SQL roughly: enough to colour it, and to know what may come next.
(() => {
  const KEYWORDS = `SELECT FROM WHERE AND AS GROUP_BY ORDER_BY HAVING LIMIT DESC ASC DISTINCT OR NOT IN IS NULL JOIN ON
    LEFT RIGHT FULL INNER OUTER CROSS USING BETWEEN LIKE ILIKE CASE WHEN THEN ELSE END EXISTS WITH UNION ALL ANY
    EXCEPT INTERSECT OFFSET FILTER OVER PARTITION_BY QUALIFY INTERVAL CAST TRUE FALSE NULLS_FIRST NULLS_LAST`
    .split(/\s+/).map((each) => each.replace("_", " "));
  const COLOURED = new Set(KEYWORDS.flatMap((each) => each.split(" ")));
  const COMMON = ["count", "sum", "avg", "min", "max", "median", "quantile_cont", "stddev", "variance", "date_trunc"];
  const KINDS = ["comment", "string", "quoted", "number", "word", "space", "sign"];
  const TOKEN = /(--.*|\/\*[^]*?(?:\*\/|$))|('(?:[^']|'')*'?)|("(?:[^"\n]|"")*"?)|(\d+\.?\d*(?:e[+-]?\d+)?)|([\p{L}_][\p{L}\p{M}\p{N}_$]*)|(\s+)|([^])/giu;
  const MOST = 40, FRESH_MILLISECONDS = 10_000;

  const tokens = (text) => Array.from(text.matchAll(TOKEN), (found) => {
    let kind = KINDS[found.slice(1).findIndex(Boolean)];
    const end = found.index + found[0].length;
    if (kind === "word" && text[found.index - 1] !== "." && COLOURED.has(found[0].toUpperCase())) kind = "keyword";
    else if (kind === "word" && text[end] === "(") kind = "call";
    return { kind, text: found[0], start: found.index, end };
  });
  const isName = (token) => ["word", "keyword", "call", "quoted"].includes(token?.kind);
  const bare = (text) => text.replace(/^"|"$/g, "").replaceAll('""', '"').toLowerCase();

  // Each address is asked again only after a while. Without an answer there is less to offer.
  const asked = new Map();
  function fetched(address, otherwise, fresh = Infinity) {
    if (!(Date.now() - asked.get(address)?.time < fresh)) {
      const answer = fetch(address).then((reply) => reply.json()).catch(() => (asked.delete(address), otherwise));
      asked.set(address, { time: Date.now(), answer });
    }
    return asked.get(address).answer;
  }

  // The tables that the query names, by their own names and by their aliases.
  function named(said, tables) {
    const [known, found] = [new Set(tables.map(([name]) => name.toLowerCase())), new Map()];
    said.forEach((token, at) => {
      const name = bare(token.text);
      if (!isName(token) || !known.has(name)) return;
      found.set(name, name);
      const alias = said[at + (said[at + 1]?.text.toUpperCase() === "AS" ? 2 : 1)];
      if (["word", "quoted"].includes(alias?.kind)) found.set(bare(alias.text), name);
    });
    return found;
  }

  // What may take the place of the word at the caret. Unless `forced`, only once it has been begun.
  async function completions(text, caret, forced) {
    const all = tokens(text), none = { options: [] };
    const at = all.find((each) => each.start < caret && caret <= each.end);
    if (["comment", "string", "number"].includes(at?.kind)) return none;
    const word = isName(at) ? at : undefined, start = word?.start ?? caret;
    const said = all.filter((each) => each !== word && !["space", "comment"].includes(each.kind));
    const [owner, before] = [undefined, undefined, ...said.filter((each) => each.end <= start)].slice(-2);
    const isOwned = before?.text === "." && isName(owner), after = before?.text.toUpperCase();
    if (!forced && !isOwned && (!word || after === "AS" || caret < word.end - (word.kind === "quoted"))) return none;

    const { tables } = await fetched("/sql/names", { tables: [] }, FRESH_MILLISECONDS);
    const aliases = named(said, tables), open = document.querySelector("#sql [aria-expanded=true] + .name");
    const wanted = isOwned ? [aliases.get(bare(owner.text))] : aliases.size ? [...aliases.values()] : [open?.textContent.toLowerCase()];
    const asking = tables.filter(([name]) => wanted.includes(name.toLowerCase())).map(([name]) => ["table", name]);
    const { columns } = await fetched(`/sql/names?${new URLSearchParams(asking)}`, { columns: {} }, FRESH_MILLISECONDS);
    const functions = (await fetched("/sql/functions", [])).map(([name, kind]) => [name, `${name}(`, kind]);
    const [own, common] = [Object.values(columns).flat(), COMMON.flatMap((it) => functions.filter(([name]) => name === it))];
    const keywords = KEYWORDS.map((each) => [each, each, "keyword"]);
    // After a value comes a keyword more often than another value.
    const follows = before && (before.text === ")" || !["keyword", "sign"].includes(before.kind));
    let choice = follows || !before ? [...keywords, ...own] : [...own, ...common, ...keywords, ...tables, ...functions];
    if (word?.kind === "quoted") choice = [...own, ...tables];
    if (["FROM", "JOIN"].includes(after)) choice = tables;
    if (isOwned) choice = own;

    const typed = bare(text.slice(start, caret)), seen = new Set();
    const begins = ([name]) => name.toLowerCase().startsWith(typed);
    const holds = ([name, , kind]) => typed.length > 1 && !/keyword|function|aggregate/.test(kind) && name.toLowerCase().includes(typed);
    const options = [...choice.filter(begins), ...choice.filter(holds)].filter(([, it]) => !seen.has(it) && seen.add(it));
    // A whole word needs no list, which would take the Enter that was meant for a new line.
    if (!forced && options.some(([, spelling]) => spelling.toLowerCase() === word?.text.toLowerCase())) return none;
    // A quote that is not closed yet runs to the end of the line.
    const isWhole = word && (word.kind !== "quoted" || (/^"(?:[^"]|"")*"$/.test(word.text) && word.end <= caret + 1));
    return { start, end: isWhole ? word.end : caret, options: options.slice(0, MOST) };
  }

  (window.dash_clientside ??= {}).sqlWords = { tokens, completions };
})();
