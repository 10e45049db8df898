import fcntl
import json
import re
import signal

from PIL import Image

from encoder_cases import pattern
from terminal import Terminal

LEFT, UP, BACKSPACE, CTRL_A, CTRL_C, CTRL_D = "\x1b[D", "\x1b[A", "\x7f", "\x01", "\x03", "\x04"
FRAME = 20  # The tokens that the tiny template puts around a first message.


def prompt_for_a_line(terminal):
    terminal.expect("\x1b[?2004h")  # The editor has the terminal, and will see each key.
    terminal.expect("> ")


def turn(terminal, keys):
    """Returns the prompt's length, and how much of it was reused."""
    prompt_for_a_line(terminal)
    terminal.type(keys + "\r")
    summary = re.search(r"Prompt: (\d+) tokens(?:, (\d+) reused)?", terminal.expect("Stop reason"))
    return int(summary[1]), int(summary[2] or 0)


def command(terminal, keys):
    prompt_for_a_line(terminal)
    terminal.type(keys)


def test_lines_are_edited_and_recalled(sixfold, tiny, tmp_path):
    expected = sixfold("run", tiny(), "hello", "-n", 12).stdout
    with (tmp_path / "out").open("wb") as out, Terminal(sixfold, "run", tiny(), "-n", 12, stdout=out) as terminal:
        assert turn(terminal, f"eloX{BACKSPACE}{LEFT}l{CTRL_A}h")[0] == FRAME + 5
        command(terminal, "/clear\r")
        assert turn(terminal, UP + UP)[0] == FRAME + 5
        command(terminal, CTRL_D)
        assert terminal.wait() == 0
    assert (tmp_path / "out").read_bytes().decode() == expected * 2


def test_a_picture_joins_the_next_message_and_a_bad_one_is_taken_back(sixfold, tiny):
    Image.fromarray(pattern(100, 52)).save(sixfold.folder / "my photo.png")
    (sixfold.folder / "notes.png").write_text("no picture")
    model = ("run", tiny("idefics3"), "-n", 2)
    expected = sixfold.json(*model, "hello", "--image", "my photo.png")["prompt_tokens"]
    with Terminal(sixfold, *model) as terminal:
        command(terminal, "/image notes.png\r")
        command(terminal, "hello\r")
        terminal.expect("notes.png is not a picture")
        command(terminal, "/image 'my photo.png' \r")
        assert turn(terminal, "hello")[0] == expected
        assert turn(terminal, "again")[1] >= expected - 1
        command(terminal, "/clear \r")
        command(terminal, "/image my\\ photo.png\r")
        assert turn(terminal, "hello")[0] == expected


def test_a_later_turn_reuses_the_cache(sixfold, tiny):
    with Terminal(sixfold, "run", tiny("lfm2"), "-n", 4) as terminal:
        first, _ = turn(terminal, "hello")
        second, reused = turn(terminal, "again")
        assert second > reused >= first - 1
        command(terminal, "/exit\r")
        assert terminal.wait() == 0


def test_a_full_context_loses_only_the_message_that_did_not_fit(sixfold, tiny):
    with Terminal(sixfold, "run", tiny(), "-n", 0, "--ctx", 64) as terminal:
        first, _ = turn(terminal, "a")
        command(terminal, "x" * 100 + "\r")
        terminal.expect("context holds 64")
        terminal.expect("/clear")
        assert turn(terminal, "b")[0] == first + 2 + FRAME  # The empty answer's end, and a frame with no start token.


def test_old_turns_go_when_that_was_chosen(sixfold, tiny):
    with Terminal(
        sixfold, "run", tiny(), "-n", 0, "--ctx", 96, "--system", "S", "--overflow", "drop-oldest"
    ) as terminal:
        lengths = [turn(terminal, letter * 40)[0] for letter in "abc"]
    assert lengths == [FRAME + 11 + 40] * 3


def test_ctrl_c_stops_the_answer_and_not_the_chat(sixfold, tiny_copy):
    model = tiny_copy()
    config = json.loads((model / "config.json").read_text()) | {"max_position_embeddings": 65536}
    (model / "config.json").write_text(json.dumps(config))
    with Terminal(sixfold, "run", model, "--ignore-eos", "--ctx", 65536, "--device", "reference") as terminal:
        command(terminal, "half a line" + CTRL_C)
        for _ in range(2):
            command(terminal, "hi\r")
            terminal.expect("\ufffd")  # A random model's bytes are seldom whole characters.
            terminal.type(CTRL_C)
            terminal.expect("Stop reason: cancelled")
        command(terminal, CTRL_D)
        assert terminal.wait() == 0


def test_waiting_is_redrawn_in_place_and_can_be_cancelled(sixfold, tiny):
    sixfold("run", tiny(), "hi", "-n", 1)
    sixfold("rm", tiny())
    with next((sixfold.home / "locks").iterdir()).open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with Terminal(sixfold, "run", tiny(), "hi") as terminal:
            terminal.expect("Waiting for another process")
            assert "\x1b[2K" in terminal.expect("Waiting for another process")
            terminal.type(CTRL_C)
            terminal.expect("cancelled")
            assert terminal.wait() == -signal.SIGINT


def test_options_that_need_a_prompt_say_so(sixfold, tiny):
    with Terminal(sixfold, "run", tiny(), "--raw") as terminal:
        terminal.expect("--raw needs a prompt")
        assert terminal.wait() == 2
