"""A model with random weights writes nonsense, so whatever is sound in its answers is the grammar's doing."""

import json
import re
import shutil

import pytest

import scripted_checkpoint
from serving import Server, ask, oracle
from structure_cases import CLOCK, LAMP, SCHEMAS, WEATHER, closed, of, record, tool, validate

TOOLS = {one["function"]["name"]: one for one in (WEATHER, LAMP, CLOCK)}
TEMPLATES = ["Qwen-Qwen2.5-7B-Instruct", "Qwen3-Coder", "LFM2.5-Instruct", "llama3_2", "phi4_mini", "gemma3"]
# It would seldom close what it has opened.
CLOSING = {str(ord(letter) + 4): 4 for letter in '"]}'} | {"3": 4}


def held_to(schema):
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


@pytest.mark.parametrize("number", range(len(SCHEMAS)))
def test_every_finished_answer_fits_its_schema(client, number):
    options = {"temperature": 2, "seed": 1, "n": 4, "max_tokens": 400, "logit_bias": CLOSING}
    reply = client.chat.completions.create(
        model="llama", messages=ask(), response_format=held_to(SCHEMAS[number]), **options
    )
    finished = [choice.message.content for choice in reply.choices if choice.finish_reason == "stop"]
    assert finished
    for text in finished:
        validate(text, SCHEMAS[number])


def test_json_mode_and_a_grammar(client):
    options = {"model": "lfm2", "messages": ask(), "temperature": 2, "seed": 1, "logit_bias": CLOSING}
    reply = client.chat.completions.create(**options, response_format={"type": "json_object"})
    assert isinstance(json.loads(reply.choices[0].message.content), dict)
    grammar = 'start: "sum " N (" + " N)~2\nN: /[1-9][0-9]?/'
    reply = client.chat.completions.create(**options, extra_body={"grammar": grammar})
    assert re.fullmatch(r"sum \d\d?( \+ \d\d?){2}", reply.choices[0].message.content)


def test_the_schema_holds_only_after_the_thinking(client):
    reply = client.chat.completions.create(model="thoughtful", messages=ask(), response_format=held_to({"enum": ["a"]}))
    assert (reply.choices[0].message.reasoning_content, reply.choices[0].message.content) == ("Let me see.", '"a"')


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"response_format": held_to(of("array", uniqueItems=True))}, "uniqueItems"),
        ({"response_format": held_to(of("integer", minimum=2, maximum=1))}, "minimum"),
        ({"response_format": held_to({"$ref": "other.json"})}, "other.json"),
        ({"response_format": {"type": "json_schema", "json_schema": {"required": ["a"]}}}, "required"),
        ({"response_format": held_to({"name": "a", "schema": of("object")})}, "key 'schema'"),
        ({"response_format": held_to({"enum": [1234567890123456789]})}, "as a string"),
        ({"grammar": "start: missing"}, "missing"),
        ({"grammar": 'start: "a"', "response_format": {"type": "json_object"}}, "both"),
    ],
)
def test_what_cannot_be_enforced_is_refused(server, given, said):
    assert said in server.refuses("/v1/chat/completions", {"model": "llama", "messages": ask()} | given)["message"]


@pytest.fixture(scope="module")
def formats(new_runner, tiny, template, tmp_path_factory):
    """The tiny model under each template, with the marks of calls as special tokens."""
    marks = ["<|tool_call_start|>", "<|tool_call_end|>", "<|tool_call|>", "<|/tool_call|>"]
    root = tmp_path_factory.mktemp("formats")
    for name in TEMPLATES:
        folder = scripted_checkpoint.add_tokens(
            shutil.copytree(tiny(), root / name), [*marks, "\n</parameter>\n"], marks
        )
        shutil.copy(template(name), folder / "chat_template.jinja")
        config = json.loads((folder / "config.json").read_text()) | {"max_position_embeddings": 4096}
        (folder / "config.json").write_text(json.dumps(config))
    with Server(new_runner(), *root.iterdir(), "--threads", 1) as server:
        yield server.client


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_required_call_fits_its_tool_in_each_format(formats, name):
    options = {"model": name, "messages": ask(), "tools": [*TOOLS.values()], "temperature": 2, "seed": 1, "n": 6}
    choices = ["required", *({"type": "function", "function": {"name": one}} for one in TOOLS)]
    replies = [formats.chat.completions.create(**options, tool_choice=choice, max_tokens=500) for choice in choices]
    finished = [choice for reply in replies for choice in reply.choices if choice.finish_reason != "length"]
    assert len(finished) > 3 * 6
    assert all(choice.finish_reason == "tool_calls" and choice.message.content is None for choice in finished)
    calls = [call.function for choice in finished for call in choice.message.tool_calls]
    assert {call.name for call in calls} == set(TOOLS)
    for call in calls:
        validate(call.arguments, TOOLS[call.name]["function"]["parameters"])


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_required_call_that_is_cut_short_leaves_no_text(formats, name):
    options = {"model": name, "messages": ask(), "tools": [*TOOLS.values()], "tool_choice": "required", "seed": 1}
    for count in (1, 3, 12, 18):
        [choice] = formats.chat.completions.create(**options, max_tokens=count).choices
        assert not choice.message.content


def test_a_strict_tool_is_held_to_its_schema_once_it_is_called(client):
    def message(model, parameters):
        strict = {"type": "function", "function": {"name": "weather", "parameters": parameters, "strict": True}}
        options = {"tools": [strict], "parallel_tool_calls": False, "max_tokens": 200}
        return client.chat.completions.create(model=model, messages=ask(), **options).choices[0].message

    parameters = {"type": "object", "properties": {"city": {"const": "Rome"}}, "required": ["city"]}
    called = message("calling", parameters)
    assert called.content == "Looking." and json.loads(called.tool_calls[0].function.arguments) == {"city": "Rome"}
    assert message("thoughtful", parameters).content == "It is warm in Köln. Bye"


def test_the_command_has_schemas_and_tools_too(sixfold, tiny, scripted):
    schema = {"type": "array", "items": {"enum": ["é"]}, "minItems": 2, "maxItems": 2}
    assert json.loads(sixfold("run", tiny(), "Hi", "--schema", json.dumps(schema)).stdout) == ["é", "é"]
    (sixfold.folder / "a.lark").write_text('start: "yes"\n', encoding="utf-16", newline="\r\n")
    assert sixfold("run", tiny(), "Hi", "--raw", "--grammar", "a.lark").stdout == "yes\n"
    (sixfold.folder / "tools.json").write_text(json.dumps([CLOCK]), encoding="utf-8-sig")
    printed = sixfold("run", tiny(), "Hi", "--tools", "tools.json", "--tool-choice", "clock").stdout
    assert json.loads(printed) == {"name": "clock", "arguments": {}}
    model = scripted("briefly", ["<think>", "Hm.", "</think>", "Yes."])
    parsed = sixfold.json("run", model, "Hi", "--parse")
    assert (parsed["reasoning"], parsed["text"], parsed["tool_calls"]) == ("Hm.", "Yes.", [])
    assert "no tool called" in sixfold.fails("run", tiny(), "Hi", "--tool-choice", "clock", code=2)


@pytest.mark.parametrize("name", TEMPLATES[:3])
def test_tools_as_schema_generators_write_them(formats, name):
    def arguments(parameters, **more):
        options = {"tools": [tool("f", parameters, **more)], "parallel_tool_calls": False, "max_tokens": 500}
        reply = formats.chat.completions.create(
            model=name, messages=ask(), tool_choice="required", logit_bias=CLOSING, temperature=2, seed=1, **options
        )
        return reply.choices[0].message.tool_calls[0].function.arguments

    code = of("string", pattern="^[0-9]{3}$")
    wide = of("integer", minimum=-(2**63), maximum=2**63 - 1)
    place = record(
        a=code, b={"$ref": "#/$defs/place/properties/a"}, **{"c[]": wide, "d": of("string", anyOf=[{"const": "1"}])}
    )
    rooted = {"$ref": "#/$defs/place", "$defs": {"place": closed(place)}}
    validate(arguments(rooted, strict=True), rooted)
    looking = record(a=of("string", pattern="^(?!x).*$", maxLength=3))
    assert set(json.loads(arguments(looking))) == {"a"}
    with pytest.raises(oracle("openai").BadRequestError, match="look-around"):
        arguments(looking, strict=True)


@pytest.mark.parametrize("length", [1500, 20000])
def test_long_chains_are_followed_or_refused(server, length):
    references = {f"d{i}": {"$ref": f"#/$defs/d{i + 1}"} for i in range(min(length, 9000))}
    schema = {"$ref": "#/$defs/d0", "$defs": references | {f"d{len(references)}": {"const": 7}}}
    bodies = [{"response_format": held_to(schema)}]
    for name in "rT":
        chain = "".join(f"{name}{i}: {name}{i + 1}\n" for i in range(6 * length))
        bodies.append({"grammar": f'start: {name}0\n{chain}{name}{6 * length}: "7"'})
    for body in bodies:
        body |= {"model": "llama", "messages": ask()}
        if length < 2000:
            assert server.json("/v1/chat/completions", body)["choices"][0]["message"]["content"] == "7"
        else:
            assert "more than" in server.refuses("/v1/chat/completions", body)["message"]


def test_marks_that_are_not_special_tokens(sixfold, scripted):
    marks = ["<think>", "<tool_call>", "</think>"]
    model = scripted("plain", [marks[0], "I need no ", marks[1], " here.", marks[2], "Hello"], special=(), added=marks)
    with Server(sixfold, model) as server:

        def reply(text="Hi", **options):
            return server.client.chat.completions.create(model="plain", messages=ask(text), **options)

        message = reply(tools=[tool("f", record(), strict=True)]).choices[0].message
        assert (message.reasoning_content, message.content) == ("I need no <tool_call> here.", "Hello")
        assert reply("<tool_call>").usage.prompt_tokens == reply("<tool_cell>").usage.prompt_tokens
        assert reply(extra_body={"grammar": 'start: "  a"'}).choices[0].message.content == "  a"
