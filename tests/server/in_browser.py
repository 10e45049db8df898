"""The web page, in Chromium. pytest collects this file only by name, as scripts/check-release does."""

import importlib
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import recordings
from encoder_cases import REAL_VISION_MODEL
from serving import Server, wait_until
from tooling import fetch, pins
from voice_cases import REAL_VOICES

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
HOSTILE = [
    "<think>Hm <b>x</b></think>",
    "```ls -la```\n# Title\n**bold**, *soft* and `<i>`\n\n- one\n  - inner\n- two\n\n",
    "<script>document.title = 'x'</script><img src=x onerror=\"document.title = 'x'\">\n\n",
    "[bad](javascript:document.title='x') [good](https://example.com/a) ![picture](https://example.com/b.png)\n\n",
    "| a | b |\n|---|---|\n| 1 | 2 |\n\n```html\n<p>" + "wide " * 40 + "\n```\n" + "long" * 60,
]
COUNT_SOUND = """
    window.secondsPlayed = 0;
    const start = AudioBufferSourceNode.prototype.start;
    AudioBufferSourceNode.prototype.start = function (when) {
        secondsPlayed += this.buffer.duration;
        start.call(this, when);
    };"""
SCREENS = {"light": (900, 760, "light"), "dark": (900, 760, "dark"), "phone": (360, 720, "light")}


@pytest.fixture(scope="module")
def driver():
    sys.path.append(str(fetch.wheels("playwright", pins.BROWSER_DRIVER)))
    module = importlib.import_module("playwright.sync_api")
    module.expect.set_options(timeout=300_000)
    return module


@pytest.fixture(scope="module")
def browser(driver, speech, tmp_path_factory):
    """Its microphone hears one real utterance. It can reach nothing but loopback."""
    heard = recordings.save(tmp_path_factory.mktemp("sound") / "a.wav", np.pad(speech["librivox-1"].samples, (8000, 0)))
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream", "--no-proxy-server"]
    flags += [
        f"--use-file-for-fake-audio-capture={heard}%noloop",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with driver.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser):
    """Opens a server's page, which must then raise no error, and ask nothing of any other."""
    context, faults = browser.new_context(), []

    def open_page(server):
        page = context.new_page()
        page.add_init_script(COUNT_SOUND)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((server.url, "data:")) or faults.append(sent.url))
        page.goto(server.url)
        return page

    yield open_page
    context.close()
    assert not faults


@pytest.fixture(scope="module")
def real(hub_runner):
    models = (SMOLLM, REAL_VISION_MODEL, "openai/whisper-base", REAL_VOICES[0])
    with Server(hub_runner, *models, "--only-listed") as server:
        yield server


def say(driver, page, text):
    """Returns the answer's element, once it is whole."""
    count = page.locator(".assistant").count()
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")
    driver.expect(page.locator(".assistant[aria-busy=false]")).to_have_count(count + 1)
    return page.locator(".assistant").last


def look_at(page, name):
    """Nothing may stick out at any size."""
    for screen, (width, height, scheme) in SCREENS.items():
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("[document.documentElement, chat].every((one) => one.scrollWidth <= innerWidth)")
        if folder := os.environ.get("SIXFOLD_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{screen}.png"))


def test_a_chat_with_a_picture_and_its_figures(driver, visit, real):
    page = visit(real)
    driver.expect(page.locator("option")).to_have_text(["SmolLM2-135M-Instruct", "SmolVLM-256M-Instruct"])
    assert "Paris" in say(driver, page, "What is the capital of France?").inner_text()
    figures = " ".join(page.locator("dd").all_inner_texts())
    assert re.fullmatch(r"cpu \d+ ms \d+\.\d", figures), figures
    page.get_by_text("New chat").click()
    page.get_by_label("Model").select_option(REAL_VISION_MODEL)
    page.locator("#files").set_input_files(next(fetch.wheels("scikit-image", pins.PHOTOGRAPHS).rglob("chelsea.png")))
    driver.expect(page.locator("#pictures img")).to_be_visible()
    assert "cat" in say(driver, page, "What animal is this? Answer in one sentence.").inner_text().lower()
    assert "green" in say(driver, page, "What colour are its eyes?").inner_text().lower()
    look_at(page, "chat")


def test_speaking_and_being_spoken_to(driver, visit, real, speech):
    page = visit(real)
    driver.expect(page.locator("option")).to_have_count(2)
    page.get_by_text("Read aloud").click()
    page.get_by_text("Microphone").click()
    driver.expect(page.get_by_text("Microphone")).to_have_attribute("aria-pressed", "true")
    page.wait_for_timeout(1500 + len(speech["librivox-1"].samples) / 16)
    page.get_by_text("Microphone").click()
    driver.expect(page.locator(".user")).to_contain_text(
        " ".join(speech["librivox-1"].text.split()[-3:]), ignore_case=True
    )
    wait_until(lambda: page.evaluate("secondsPlayed") > 1)


def test_a_models_words_are_only_ever_text(driver, visit, sixfold, scripted):
    with Server(sixfold, scripted("hostile", HOSTILE)) as server:
        page = visit(server)
        answer = say(driver, page, "<b>Hi</b>")
        tags = set(answer.evaluate("(one) => [...one.querySelectorAll('.answer *')].map((each) => each.localName)"))
        assert tags == {"h3", "p", "strong", "em", "code", "ul", "li", "a", "table", "tr", "th", "td", "pre"}
        links = [link.get_attribute("href") for link in answer.locator("a").all()]
        assert links == ["https://example.com/a", "https://example.com/b.png"] and page.title() == "Sixfold"
        assert "ls -la" in answer.inner_text()
        assert "<script>" in answer.inner_text() and answer.locator("details").text_content() == "ThinkingHm <b>x</b>"
        assert page.locator(".user").inner_text() == "<b>Hi</b>"
        look_at(page, "markdown")


def test_a_key_errors_and_stopping(driver, visit, sixfold, tiny, endless):
    (model := shutil.copytree(endless, sixfold.folder / "endless")).joinpath("generation_config.json").write_text(
        '{"do_sample": true, "suppress_tokens": [3]}'
    )
    with Server(sixfold, tiny(), model, "--api-key", "k", "--threads", 1, key="k") as server:
        page = visit(server)
        page.get_by_label("API key").fill("k")
        page.keyboard.press("Enter")
        driver.expect(page.locator("option")).to_have_count(2)
        page.get_by_text("Microphone").click()
        driver.expect(page.get_by_role("alert")).to_contain_text("openai/whisper-base")
        page.get_by_label("Message").fill("x" * 2000)
        page.get_by_role("button", name="Send").click()
        driver.expect(page.get_by_role("alert")).to_contain_text("context")
        driver.expect(page.get_by_label("Message")).to_have_value("x" * 2000)
        page.get_by_label("Model").select_option("endless")
        page.get_by_role("button", name="Send").click()
        driver.expect(page.locator("#speed")).to_contain_text("≈")
        page.locator("#send").click()
        wait_until(lambda: server.metric("requests_total", status="499") == 1)
