"""Embeddings, audio, models and metrics. The commands, which other tests hold to their oracles, say what is right."""

import base64
import json

import numpy as np
import pytest

import recordings
from serving import ask, oracle
from speech_cases import warble
from voice_cases import read_wav, snr_db

TEXTS = ["Six folds", "日本語", "a small boat"]
SAID = "Hello there. This is longer."


def test_embeddings(client, server, tiny):
    wanted = np.array(server.runner.json("embed", tiny("bert"), *TEXTS)["embeddings"])
    for options in ({}, {"encoding_format": "float"}):  # The client's own default is base64.
        reply = client.embeddings.create(model="bert", input=TEXTS, **options)
        assert np.allclose([one.embedding for one in reply.data], wanted, atol=1e-6)
        assert [one.index for one in reply.data] == [0, 1, 2] and reply.usage.prompt_tokens > 6
    [short] = client.embeddings.create(model="bert", input=TEXTS[0], dimensions=5).data
    assert np.allclose(short.embedding, wanted[0, :5] / np.linalg.norm(wanted[0, :5]), atol=1e-6)
    long = {"model": "bert", "input": ["a", "word " * 2000]}
    assert server.refuses("/v1/embeddings", long)["code"] == "context_length_exceeded"
    assert server.json("/v1/embeddings", long | {"truncate": True})["sixfold"]["truncated"] == [1]
    assert "token ids" in server.refuses("/v1/embeddings", {"model": "bert", "input": [[1, 2]]})["message"]


def test_rerank(client, server, tiny):
    scores = server.runner.json("rerank", tiny("bert-reranker"), "folds", *TEXTS)["scores"]
    body = {"model": "bert-reranker", "query": "folds", "documents": [*TEXTS[:2], {"text": TEXTS[2]}], "top_n": 2}
    results = client.post("/rerank", body=body, cast_to=object)["results"]
    assert [one["index"] for one in results] == np.argsort(scores)[:0:-1].tolist()
    for one in results:
        assert (
            one["relevance_score"] == pytest.approx(scores[one["index"]])
            and one["document"]["text"] == TEXTS[one["index"]]
        )


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return recordings.save(tmp_path_factory.mktemp("sound") / "warble.wav", warble(), "wav-float")


def test_transcriptions_and_translations(client, server, tiny, sound):
    def command(*options):
        return server.runner("transcribe", tiny("whisper"), sound, *options).stdout

    def route(**options):
        return client.audio.transcriptions.create(model="whisper", file=sound, **options)

    wanted = json.loads(command("--json"))
    assert wanted["text"] and route(temperature=0).text == wanted["text"] == route(response_format="text").strip("\n")
    verbose = route(response_format="verbose_json", timestamp_granularities=["segment"])
    assert (verbose.language, verbose.duration) == (wanted["language"], 3.5)
    assert [(one.start, one.tokens) for one in verbose.segments] == [
        (s["start"], s["tokens"]) for s in wanted["segments"]
    ]
    for kind in ("srt", "vtt"):
        assert route(response_format=kind) == command("--format", kind)
    *deltas, done = route(stream=True)
    assert done.text == wanted["text"] == "".join(event.delta for event in deltas).strip()
    translated = client.audio.translations.create(model="whisper", file=sound, prompt="Hi").text
    assert translated == json.loads(command("--json", "--translate", "--prompt", "Hi"))["text"] != wanted["text"]


def test_an_uploads_name_is_never_opened(client, sound):
    def refusal(**options):
        with pytest.raises(oracle("openai").BadRequestError) as caught:
            client.audio.transcriptions.create(**{"model": "whisper", "file": sound} | options)
        return caught.value.message

    assert "empty" in refusal(file=(str(sound), b""))
    assert "uploaded file" in refusal(file=(str(sound), b"no audio at all"))
    assert "timestamp_granularities" in refusal(timestamp_granularities=["word"])


def test_speech_is_the_commands_at_24_khz(client, server, tiny, tmp_path):
    def speak(**options):
        options = {"model": "voices", "voice": "1", "input": SAID, "speed": 1.5, "extra_body": {"seed": 3}} | options
        return client.audio.speech.create(**options).content

    server.runner("speak", tiny("voices"), SAID, "--speaker", 1, "--speed", 1.5, "--seed", 3, "-o", tmp_path / "a.wav")
    samples, rate = read_wav((tmp_path / "a.wav").read_bytes())
    pcm = speak(response_format="pcm")
    made = np.frombuffer(pcm, "<i2") / 32767
    assert len(made) == pytest.approx(len(samples) * 24000 / rate, abs=1)

    def low(signal):  # Resamplers differ near the top, which is 2 kHz in this voice.
        return np.fft.irfft(np.fft.rfft(signal)[: len(signal) // 20])

    wanted = recordings.resampled(samples.astype(np.float32), rate, 24000)[: len(made)]
    assert snr_db(low(made[: len(wanted)]), low(wanted)) > 40

    (tmp_path / "b.wav").write_bytes(speak(response_format="wav"))
    decoded, rate = recordings.load(tmp_path / "b.wav")
    assert rate == 24000 and np.allclose(decoded[:, 0], made, atol=1e-4)
    (tmp_path / "c.mp3").write_bytes(speak())
    decoded, rate = recordings.load(tmp_path / "c.mp3")
    delays = range(min(2000, len(decoded) - len(made)))
    delay = max(delays, key=lambda start: decoded[start : start + len(made), 0] @ made)
    assert rate == 24000 and snr_db(low(decoded[delay : delay + len(made), 0]), low(made)) > 10

    lines = speak(response_format="pcm", stream_format="sse").decode().split("\n\n")
    events = [json.loads(line[6:]) for line in lines if line.startswith("data: {")]
    assert b"".join(base64.b64decode(event["audio"]) for event in events[:-1]) == pcm
    assert events[-1]["type"] == "speech.audio.done"
    assert speak(response_format="pcm", voice="ash") == pcm != speak(response_format="pcm", voice="alloy")


@pytest.mark.parametrize("given", [{"response_format": "opus"}, {"instructions": "Whisper"}, {"voice": "nobody"}])
def test_speech_that_cannot_be_made_is_refused(server, given):
    assert server.refuses("/v1/audio/speech", {"model": "voice", "input": "Hi", "voice": "alloy"} | given)["message"]


def test_models_and_metrics(client, server):
    listed = {model.id: model for model in client.models.list()}
    assert (listed["lfm2"].context_length, listed["lfm2"].task, listed["voice"].task) == (
        1024,
        "text-generation",
        "text-to-speech",
    )
    assert client.models.retrieve("bert").device == "cpu" and server.json("/health") == {"status": "ok"}
    names = ("prompt_tokens_total", "generated_tokens_total", "first_token_seconds_count")
    before = [server.metric(name, model="lfm2") for name in names]
    usage = client.chat.completions.create(model="lfm2", messages=ask(), max_tokens=3).usage
    after = [server.metric(name, model="lfm2") for name in names]
    assert np.subtract(after, before).tolist() == [usage.prompt_tokens, usage.completion_tokens, 1]


def test_notices_reach_the_client(server):
    def speech(text):
        return "/v1/audio/speech", {"model": "voice", "input": text, "response_format": "pcm"}

    partly = server.request(*speech("Hello 世界."))
    assert partly.status == 200 and partly.body and "Leaving out" in partly.headers["X-Sixfold-Warning"]
    assert server.refuses(*speech("世界"))["code"] == "nothing_to_say" and "Leaving out" not in server.log
    body = {"model": "llama", "messages": ask(), "max_tokens": 1, "chat_template_kwargs": {"colour": 1}}
    assert "'colour'" in server.json("/v1/chat/completions", body)["sixfold"]["warning"] and "'colour'" in server.log


def test_remedies_are_those_that_a_client_has(server):
    def refusal(texts):
        return server.refuses("/v1/embeddings", {"model": "bert", "input": texts})["message"]

    assert "'truncate'" in refusal("word " * 2000) and "text 2 has a zero byte" in refusal(["a", "b\0"])
    assert "/v1/chat/completions" in server.refuses("/v1/responses", {}, status=404)["message"]
