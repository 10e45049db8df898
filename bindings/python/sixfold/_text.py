from __future__ import annotations

import json
from collections.abc import Generator, Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_void_p, cast, string_at
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

from . import _native as native
from ._calls import Event, Stream, run
from ._model import Model, Path

if TYPE_CHECKING:
    from typing_extensions import Unpack

Json = Mapping[str, Any]
# Each option's bit, which is set when the option is not at its default.
FLAGS = {
    "ignore_end_of_text": (1, False),
    "show_special_tokens": (2, False),
    "drop_oldest_turns": (4, False),
    "speculate": (8, True),
    "parallel_tool_calls": (32, True),
}
PARSE_ANSWER, LITERAL_MESSAGES = 16, 64
FIGURES = "seed prompt_tokens reused_tokens reasoning_tokens dropped_messages decode_steps prefill_ms decode_ms"


class GenerateOptions(TypedDict, total=False):
    """Whatever is left out is the model's own default."""

    max_tokens: int
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    repetition_penalty: float
    presence_penalty: float
    frequency_penalty: float
    seed: int
    stop: str | Sequence[str]
    biases: Mapping[int, float]
    log_probabilities: int  # Fills `picks`, each with so many of the likeliest tokens.
    json_schema: Json
    grammar: str
    images: Sequence[Path | bytes]
    max_tiles: int
    suffix: str
    tool_choice: str  # "auto", "none", "required" or a tool's name.
    parallel_tool_calls: bool
    ignore_end_of_text: bool
    show_special_tokens: bool
    drop_oldest_turns: bool
    speculate: bool


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: str  # JSON, unless the answer was cut short.


@dataclass(frozen=True)
class TokenScore:
    token: int
    data: bytes
    log_probability: float


@dataclass(frozen=True)
class Pick:
    picked: TokenScore
    likeliest: list[TokenScore]


@dataclass(frozen=True)
class Answer:
    """As sixfold_answer."""

    text: str
    reasoning: str
    tool_calls: list[ToolCall]
    tokens: list[int]
    picks: list[Pick]
    stop_reason: str
    device: str
    seed: int
    prompt_tokens: int
    reused_tokens: int
    reasoning_tokens: int
    dropped_messages: int
    decode_steps: int
    prefill_ms: float
    decode_ms: float

    @property
    def message(self) -> dict[str, Any]:
        """To add to the chat. The results of its calls follow it, in their order."""
        calls = [{"type": "function", "function": vars(call).copy()} for call in self.tool_calls]
        return {"role": "assistant", "content": self.text} | ({"tool_calls": calls} if calls else {})


def to_native(options: GenerateOptions, flags: int) -> native.GenerateOptions:
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    flags += sum(bit for name, (bit, usual) in FLAGS.items() if bool(given.pop(name, usual)) != usual)
    if "json_schema" in given:
        given["json_schema"] = json.dumps(given["json_schema"])
    if given.get("tool_choice") not in (None, "auto", "none", "required"):
        given["tool_name"] = given.pop("tool_choice")
    stop = given.pop("stop", [])
    stops = [native.to_c(one) for one in ([stop] if isinstance(stop, str) else stop)]
    images = [native.to_file(image, f"image {number}") for number, image in enumerate(given.pop("images", []), 1)]
    biases = [native.TokenBias(*pair) for pair in given.pop("biases", {}).items()]
    return native.GenerateOptions(
        **given,
        flags=flags,
        stop=native.array(c_char_p, stops),
        stop_count=len(stops),
        images=native.array(native.File, images),
        image_count=len(images),
        biases=native.array(native.TokenBias, biases),
        bias_count=len(biases),
    )


class LanguageModel(Model):
    """Generates text. Each call takes the whole chat, and runs only what differs from the call before."""

    _task = "text-generation"

    def chat(
        self,
        messages: str | Sequence[Json],
        *,
        tools: Sequence[Json] = (),
        template_arguments: Json | None = None,
        **options: Unpack[GenerateOptions],
    ) -> Answer:
        """Answers one question, or a chat in OpenAI's form."""
        return self.stream_chat(messages, tools=tools, template_arguments=template_arguments, **options).result()

    def stream_chat(
        self,
        messages: str | Sequence[Json],
        *,
        tools: Sequence[Json] = (),
        template_arguments: Json | None = None,
        **options: Unpack[GenerateOptions],
    ) -> Stream[str, Answer]:
        if isinstance(messages, str):
            places = [{"type": "image"}] * len(options.get("images") or ())
            messages = [
                {"role": "user", "content": [*places, {"type": "text", "text": messages}] if places else messages}
            ]
        chat = json.dumps(
            {
                "messages": [dict(message) if isinstance(message, Mapping) else message for message in messages],
                "tools": list(tools),
                "chat_template_kwargs": template_arguments,
            }
        )
        return Stream(
            self._generate("session_chat", native.to_c(chat), to_native(options, PARSE_ANSWER | LITERAL_MESSAGES))
        )

    def complete(self, text: str, **options: Unpack[GenerateOptions]) -> Answer:
        """Continues a text, with no chat template."""
        return self.stream_complete(text, **options).result()

    def stream_complete(self, text: str, **options: Unpack[GenerateOptions]) -> Stream[str, Answer]:
        return Stream(self._generate("session_complete", native.to_c(text), to_native(options, 0)))

    def _generate(
        self, function: str, prompt: bytes, options: native.GenerateOptions
    ) -> Generator[str | None, None, Answer]:
        idle = self._sessions
        try:
            session = idle.pop()
        except IndexError:
            session = native.make("session_create", "session", self._handle)
        picks: list[Pick] = []

        def work(callbacks: c_void_p) -> native.Handle:
            return native.make(function, "answer", session, prompt, byref(options), callbacks)

        def take(event: Event) -> str | None:
            if event.kind == "pick":
                picked, *likeliest = (TokenScore(token, bytes(data), score) for token, data, score in event.values)
                picks.append(Pick(picked, likeliest))
            return event.data.decode() if event.kind == "text" else None

        try:
            owner = yield from run(work, take, lambda: native.library.sixfold_session_cancel(session))
        except KeyboardInterrupt:
            idle = []  # After a second Ctrl-C, the session could still be at work.
            raise
        finally:
            idle.append(session)
        made = cast(owner._as_parameter_, POINTER(native.Answer)).contents
        calls = made.tool_calls[: made.tool_call_count]
        return Answer(
            text=string_at(made.text, made.text_size).decode(),
            reasoning=made.reasoning.decode(),
            tool_calls=[ToolCall(call.name.decode(), call.arguments.decode()) for call in calls],
            tokens=made.tokens[: made.token_count],
            picks=picks,
            stop_reason=made.stop_reason.decode(),
            device=self.device,
            **{name: getattr(made, name) for name in FIGURES.split()},
        )
