"""The peer's side of speech_vs_peers.py, which runs this with a Python that has it. It prints JSON.

whisper_peer.py THREADS MODEL FOLDER RECORDING
"""

import json
import sys
import time
from pathlib import Path

import ctranslate2
import faster_whisper


def main(threads: str, name: str, folder: str, recording: str) -> None:
    """Converts the checkpoint into FOLDER, unless it is there. The model is loaded and warm before it is timed."""
    if not Path(folder).exists():
        ctranslate2.converters.TransformersConverter(name, copy_files=["tokenizer.json"]).convert(folder)
    model = faster_whisper.WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=int(threads))

    # As Sixfold does, it gives a window none of the text before. That is also its faster setting.
    options = {"language": "en", "beam_size": 1, "temperature": 0, "condition_on_previous_text": False}
    next(model.transcribe(recording, **options)[0])
    start = time.perf_counter()
    text = "".join(segment.text for segment in model.transcribe(recording, **options)[0])
    print(json.dumps({"seconds": time.perf_counter() - start, "text": text, "version": faster_whisper.__version__}))


if __name__ == "__main__":
    main(*sys.argv[1:])
