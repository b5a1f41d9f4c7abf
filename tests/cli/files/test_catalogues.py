"""Agents from the catalogues of other tools, and from tables of texts and labels."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("model")

ABOUT = {"billing": "Refunds and invoices", "garden": "Advice on plants"}
EXAMPLES = {"billing": ["I was charged twice", "send the invoice"], "garden": ["plant tulips"]}
DESCRIBED = [{"id": id, "text": text} for id, text in ABOUT.items()]
TAUGHT = [{"id": id, "text": texts} for id, texts in EXAMPLES.items()]
ROWS = [(text, id) for id, texts in EXAMPLES.items() for text in texts]
SCHEMA = {
    "type": "object",
    "properties": {"name": {"description": "Whose it is", "default": [0.5] * 9}},
}


def tools(schema_key, wrap=lambda tool: tool):
    return [wrap({"name": n, "description": d, schema_key: SCHEMA}) for n, d in ABOUT.items()]


def function(tool):
    return {"type": "function", "function": tool}


def in_parts(text):
    first, _, rest = text.partition(" ")
    return {"data": [{"text": first + " "}, {"text": rest, "entity": "thing"}]}


def intents(id_key, texts_key, spell=lambda text: text):
    return [
        {id_key: id, texts_key: list(map(spell, texts)), "responses": ["Let me see"]}
        for id, texts in EXAMPLES.items()
    ]


@pytest.fixture
def same_roster(saved):
    def check(name, content, records, *more, warnings=()):
        roster, told = saved("--agents", name, content, "--encoder=model", *more)
        assert roster == saved("--agents", "expected.jsonl", records, "--encoder=model")[0]
        assert sum(line.startswith("trivet: note: ") for line in told) <= 1
        warned = [line for line in told if not line.startswith("trivet: note: ")]
        assert len(warned) == len(warnings)
        assert all(phrase in line for phrase, line in zip(warnings, warned, strict=True))

    return check


DOCUMENTS = {
    "MCP": ({"tools": tools("inputSchema")}, DESCRIBED),
    "MCP in JSON-RPC": (
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": tools("inputSchema")}},
        DESCRIBED,
    ),
    "functions": (tools("parameters", function), DESCRIBED),
    "flat functions": (tools("parameters", lambda tool: {"type": "function", **tool}), DESCRIBED),
    "Anthropic's tools": (tools("input_schema"), DESCRIBED),
    "a chat request": (
        {
            "messages": [{"role": "user", "content": "Hi there"}],
            "tools": tools("parameters", function),
        },
        DESCRIBED,
    ),
    "Gemini's tools": ({"tools": [{"functionDeclarations": tools("parameters")}]}, DESCRIBED),
    "wrapped functions": (
        tools("parameters", lambda tool: {"tool": function(tool), "tags": ["t"]}),
        [{"tags": ["t"], **agent} for agent in DESCRIBED],
    ),
    "one function": (tools("parameters", function)[0], DESCRIBED[:1]),
    "prefixed keys": (
        [{"tool_name": n, "tool_description": d} for n, d in ABOUT.items()],
        DESCRIBED,
    ),
    "name to description": (ABOUT, DESCRIBED),
    "names that are also keys": (
        {"code": "Write code", "review": "Review code"},
        [{"id": "code", "text": "Write code"}, {"id": "review", "text": "Review code"}],
    ),
    "an intent called name": (
        EXAMPLES | {"name": ["who are you"]},
        [*TAUGHT, {"id": "name", "text": "who are you"}],
    ),
    "one name to an object": ({"billing": {"description": ABOUT["billing"]}}, DESCRIBED[:1]),
    "two lists of examples": (
        {"name": "billing", "examples": [{"input": ROWS[0][0]}], "patterns": [ROWS[1][0]]},
        TAUGHT[:1],
    ),
    "examples of arguments": (
        tools("parameters", lambda tool: tool | {"examples": [{"query": "x"}]}),
        DESCRIBED,
    ),
    "name to object": ({id: {"description": text} for id, text in ABOUT.items()}, DESCRIBED),
    "name to examples": (EXAMPLES, TAUGHT),
    "tags and patterns": ({"intents": intents("tag", "patterns")}, TAUGHT),
    "intents with texts": ({"intents": intents("intent", "text")}, TAUGHT),
    "Watson": ({"intents": intents("intent", "examples", lambda text: {"text": text})}, TAUGHT),
    "Alexa": (
        {"interactionModel": {"languageModel": {"intents": intents("name", "samples")}}},
        TAUGHT,
    ),
    "Dialogflow": (
        intents(
            "displayName",
            "trainingPhrases",
            lambda t: {"parts": [{"text": t[:4]}, {"text": t[4:]}]},
        ),
        TAUGHT,
    ),
    "LUIS": (
        {
            "name": "app",
            "intents": [{"name": id} for id in EXAMPLES],
            "utterances": [{"text": t, "intent": id} for t, id in ROWS],
        },
        TAUGHT,
    ),
    "Snips": ({id: list(map(in_parts, texts)) for id, texts in EXAMPLES.items()}, TAUGHT),
    "Snips' data set": (
        {"intents": {id: {"utterances": list(map(in_parts, t))} for id, t in EXAMPLES.items()}},
        TAUGHT,
    ),
    "Dialogflow's first export": (intents("name", "userSays", in_parts), TAUGHT),
    "a corpus with a description": (
        {
            "name": "Corpus",
            "desc": "See the site",
            "notes": [{"pattern": "a b"}],
            "sentences": [{"text": t, "intent": id} for t, id in ROWS],
        },
        TAUGHT,
    ),
    "columns": ({"text": [text for text, _ in ROWS], "label": [id for _, id in ROWS]}, TAUGHT),
    "pandas' columns": (
        {
            key: {at: row[column] for at, row in enumerate(ROWS)}
            for column, key in enumerate(["text", "label"])
        },
        TAUGHT,
    ),
    "numbered intents": (
        [{"id": at, **each} for at, each in enumerate(intents("intent", "examples"))],
        TAUGHT,
    ),
    "pairs": ({"train": ROWS}, TAUGHT),
    "rows with labels": ([{"text": text, "label": id} for text, id in ROWS], TAUGHT),
    "one of Trivet's own": (TAUGHT[0], TAUGHT[:1]),
    "Trivet's own under a key": ({"agents": TAUGHT}, TAUGHT),
}


@pytest.mark.parametrize("case", DOCUMENTS)
def test_document(same_roster, case):
    document, records = DOCUMENTS[case]
    same_roster("agents.json", json.dumps(document, indent=1), records)


def test_an_mcp_tool_needs_only_a_name(same_roster):
    listed = [
        {"name": "ping", "inputSchema": {}},
        {"name": "ls", "inputSchema": {}, "annotations": {"title": "List files"}},
        {"name": "rm", "title": "Remove", "description": "Removes a file", "inputSchema": {}},
    ]
    records = [
        {"id": "ping", "text": "ping"},
        {"id": "ls", "text": "List files"},
        {"id": "rm", "name": "Remove", "text": "Removes a file"},
    ]
    same_roster("tools.json", [{"tools": listed}], records)


def test_the_note_says_what_became_skills(saved):
    agent = {"id": "a", "description": "Handles money", "examples": ["refund me"], "capcity": 1}
    (note,) = saved("--agents", "a.json", [agent], "--encoder=model")[1]
    assert note.endswith('taking "examples" as skills; ignoring "description", "capcity"')


def test_pages_of_tools(same_roster):
    first, second = tools("inputSchema")
    pages = [{"tools": [first], "nextCursor": "2"}, {"tools": [second]}]
    same_roster("pages.jsonl", pages, DESCRIBED)
    same_roster("page.jsonl", pages[:1], DESCRIBED[:1], warnings=["one page"])
    event = f"event: message\ndata: {json.dumps({'id': 1, 'result': pages[1]})}\n\n"
    same_roster("reply", event, DESCRIBED[1:])


def test_a_providers_own_tools_are_left_out(same_roster):
    listed = [{"type": "web_search"}, *tools("parameters", function), {"type": "file_search"}]
    same_roster("tools.json", json.dumps(listed), DESCRIBED, warnings=["leaving out this record"])


def card(name):
    skills = [
        {
            "id": "a",
            "name": "Refund",
            "description": "Pays back",
            "tags": ["money"],
            "examples": ["charged twice"],
        },
        {"id": "b", "name": "Invoice", "description": "Sends a copy", "tags": ["money", "mail"]},
    ]
    provider = {"organization": "Some Company", "url": "https://example.com"}
    return {
        "name": name,
        "description": "Does billing",
        "version": "1",
        "provider": provider,
        "defaultInputModes": ["text/plain"],
        "skills": skills,
    }


def test_agent_cards(same_roster):
    texts = ["Does billing", "Pays back", "charged twice", "Sends a copy"]
    records = [{"id": name, "text": texts, "tags": ["money", "mail"]} for name in "ab"]
    same_roster("card.json", json.dumps(card("a"), indent=2), records[:1])
    same_roster("cards.jsonl", [card("a"), card("b")], records)
    same_roster("cards.json", json.dumps({"agents": [card("a"), card("b")]}), records)


ROUTES = [{"min_score": 0.3, **TAUGHT[0]}, TAUGHT[1]]
YAML = """\
# Written by RouterConfig.to_file
encoder_name: all-MiniLM-L6-v2
encoder_type: huggingface
routes:
- description: Refunds and invoices
  function_schemas: null
  llm: null
  metadata: {}
  name: billing
  score_threshold: 0.3
  utterances:
  - I was charged
    twice
  - "send the invoice"
- description: null
  name: garden
  score_threshold: null
  utterances: [plant tulips]
"""
MERGED = """\
defaults: &strict {score_threshold: .3, name: other}
said: &said
  - I was charged twice
  - send the invoice
routes:
  - <<: *strict
    name: billing
    utterances: *said
  - name: garden
    <<: [{score_threshold: ~}, *strict]
    utterances:
      - >-
        plant
        tulips
"""


def test_routes(same_roster):
    routes = [
        {
            "name": id,
            "utterances": texts,
            "description": ABOUT[id],
            "score_threshold": least,
            "metadata": {},
        }
        for (id, texts), least in zip(EXAMPLES.items(), [0.3, None], strict=True)
    ]
    same_roster("routes.json", json.dumps({"encoder_type": "local", "routes": routes}), ROUTES)
    same_roster("routes.yaml", YAML, ROUTES)
    same_roster("routes", "\ufeff" + YAML.replace("\n", "\r\n"), ROUTES)
    same_roster("routes.yaml", YAML.replace("score_thr", "confidence_thr"), ROUTES)
    same_roster(
        "routes.yaml", YAML + "confidence_threshold: 0.5", ROUTES, warnings=["router's own"]
    )
    same_roster("routes.yml", MERGED, ROUTES)


def test_yaml_words_stay_texts(same_roster):
    content = "---\nname: answer\nutterances: [yes, no, 42, true, 007, 1.10]\n---\n"
    records = [{"id": "answer", "text": ["yes", "no", "42", "true", "007", "1.10"]}]
    same_roster("route.yaml", content, records)


def test_rasa(same_roster):
    content = """\
version: "3.1"
nlu:
- intent: billing
  examples: |
    - I was charged [twice](count)
- synonym: rose
  examples: |
    - roses
- intent: garden
  examples: |
    - plant [tulips]{"entity": "flower"}
- intent: billing
  examples: |
    - send the invoice
"""
    same_roster("nlu.yml", content, TAUGHT, warnings=["line 6"])


def test_rasa_keeps_what_is_no_markup(same_roster):
    content = "nlu:\n- intent: a\n  examples: |\n    - -5 degrees [x] in [Paris](city)\n"
    same_roster("nlu.yml", content, [{"id": "a", "text": "-5 degrees [x] in Paris"}])


def rows(pattern, header=""):
    order = [ROWS[0], ROWS[2], ROWS[1]]
    return header + "".join(pattern.format(*row, at) + "\n" for at, row in enumerate(order))


@pytest.mark.parametrize(
    "content",
    [
        rows("{0},{1}", "text,label\n"),
        rows("{1};{0}", "Intent;Utterance\n"),
        rows("{2},{0},{1}", "id,sentence,label\n"),
        rows("{0},{1},{2}", "text,category,id\n"),
        rows("{2},{0},{1}", "row_id,message,queue\n"),
        rows("{2},{0},{1}", ",text,category\n"),
        rows("{0},{1}", "Customer says,Desk\n"),
        rows("{1},{0}", "id,text\n"),
        rows("{0}\t{1}"),
        rows("{0},{1}"),
        "name,examples\n" + "".join(f'{id},"{texts}"\n' for id, texts in EXAMPLES.items()),
    ],
)
@pytest.mark.parametrize("name", ["agents.csv", "agents"])
def test_rows_of_one_label(same_roster, name, content):
    same_roster(name, content, TAUGHT)


def test_blank_cells_get_one_warning_each(same_roster):
    content = rows("{0},{1}\nout of scope,\n,{1}", "text,label\n")
    same_roster(
        "agents.csv", content, TAUGHT, warnings=["line 3: leaving out", "line 4: leaving out"]
    )


def test_a_table_with_trivets_own_columns(same_roster):
    content = "ID,Text,Tags,Capacity,Min score,attributes.load\n"
    content += "a,Pays back,x|y,2,0.5,0.25\nb,Plants,,,,\n"
    first = {"tags": ["x", "y"], "capacity": 2, "min_score": 0.5, "attributes": {"load": 0.25}}
    same_roster(
        "agents.csv",
        content,
        [{"id": "a", "text": "Pays back", **first}, {"id": "b", "text": "Plants"}],
    )


def test_a_repeated_id_says_how_to_list_the_vectors(trivet, saved):
    vectors = [("a", [1, 0]), ("b", [0, 1]), ("a", [1, 1])]
    lines = [{"id": id, "embedding": vector} for id, vector in vectors]
    trivet.write("agents.jsonl", lines)
    trivet.refuses("save --agents agents.jsonl --output out", '"embedding": [[', "--label-key id")
    listed = [{"id": "a", "embedding": [[1, 0], [1, 1]]}, lines[1]]
    assert saved("--agents", "rows", lines, "--label-key=id") == saved("--agents", "listed", listed)


def test_an_agents_matrix_is_its_skills(saved):
    skills = [[[1, 0], [0, 1]], [[1, 1]]]
    expected = saved(
        "--agents", "own", [{"id": at, "embedding": each} for at, each in enumerate(skills)]
    )[0]
    for key in ("embedding", "vectors"):
        assert saved("--agents", "a", [{key: each} for each in skills])[0] == expected


def test_rows_of_numbers_with_one_label(saved):
    listed = [{"id": "a", "embedding": [[0.1, -1e-30], [1, 1]]}, {"id": "b", "embedding": [0, 1]}]
    content = "label,x0,x1\na,0.1,-1e-30\nb,0,1\na,1,1\n"
    assert saved("--agents", "a.csv", content)[0] == saved("--agents", "listed", listed)[0]


@pytest.mark.parametrize("typed", ["Billing", "billing.", "\uff42illing"])
def test_labels_that_look_alike_get_a_warning(same_roster, typed):
    records = [{"id": "billing", "text": "hello"}, {"id": typed, "text": "hi"}]
    content = f"text,label\nhello,billing\nhi,{typed}\n"
    same_roster("a.csv", content, records, warnings=[f'line 3: "billing" and "{typed}" are two'])


def test_a_data_set_with_ids_says_how_to_group_it(same_roster):
    lines = [{"id": at, "text": text, "label": id} for at, (text, id) in enumerate(ROWS)]
    own = [{"id": at, "text": text} for at, (text, _) in enumerate(ROWS)]
    same_roster("a.jsonl", lines, own, warnings=["name it with --label-key"])
    same_roster("a.jsonl", lines, TAUGHT, "--label-key=label")


@pytest.mark.parametrize(
    "other", [{"owner": "the night shift"}, {"hours": [9, 17]}, {"description": "On call"}]
)
def test_a_first_agent_without_skills_changes_nothing(saved, other):
    agents = [{"id": "a", "capacity": 1}, {"id": "b", "embedding": [1, 0]}]
    assert (
        saved("--agents", "a", [agents[0] | other, agents[1]])[0]
        == saved("--agents", "b", agents)[0]
    )


def test_in_trivets_own_format_a_name_is_no_id(trivet):
    trivet.write("agents.jsonl", [{"name": "a", "embedding": [1], "label": "x"}])
    trivet.write("tasks.jsonl", [{"embedding": [1]}])
    (pick,) = trivet.answers("route --agents agents.jsonl --tasks tasks.jsonl")
    assert (pick["agents"], pick["names"]) == ([0], ["a"])


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("a.csv", "text,label\nhello,a\nhi,b\n\U0001f600,a\n", "a.csv: line 4: "),
        ("a.csv", "id,text,capacity\na,hello,1\na,hi,2\n", 'line 3: "capacity" differs'),
        ("a.json", [{"tools": tools("inputSchema") * 2}], 'item 3: the id "billing" is repeated'),
        ("a.json", [{"tools": []}], "holds no agents"),
        (
            "a.json",
            [{"id": 1, "error": {"code": -32601, "message": "Method not found"}}],
            "Method not found",
        ),
        ("a.yaml", YAML.replace("0.3", "high"), 'line 5, item 1: "min_score" should be a number'),
        ("a.yaml", YAML.replace("  llm", "\tllm"), "line 7: not valid YAML"),
        ("a.yaml", "routes: *missing\n", "the alias *missing has no anchor"),
        ("a.yaml", "routes: &loop [*loop]\n", "the alias *loop has no anchor"),
        ("a.csv", "text,label,notes\nrefund me,a,\nhello, refund me,a,\n", "line 3: has 4 cells"),
        (
            "a.csv",
            "Cancel order,orders\nWhere is it?,post\nI want a refund,bills\n",
            "may be a header or a row",
        ),
        ("nlu.md", "## intent:billing\n- refund me\n", "this is plain text"),
        (
            "a.json",
            [{"query": "a b", "label": "x"}, {"query": "c d", "label": ["x", "y"]}],
            '"label" should name one agent',
        ),
        ("a.csv", "text,category,intent\nhello there,a,b\n", '"category", "intent"; --label-key'),
        ("a.txt", "billing\ngarden\n", "this is plain text"),
    ],
)
def test_refusals(trivet, name, content, phrase):
    trivet.write(name, content)
    trivet.refuses(f"save --agents {name} --encoder model --output out", phrase)
