"""Records the tags that musicnn's own code gives for a few generated clips, in tests/fixtures/musicnn.json.

It needs an environment of its own, as the makers' code is for TensorFlow 1:

    pip install 'tensorflow-cpu==2.15.*' librosa av && pip install --no-deps musicnn==0.1.0
    python -m tools.musicnn_golden
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile
from musicnn.extractor import extractor

from demo.synth import RATE, synthesize

STYLES = ("Techno", "Metal", "Folk", "Jazz")
SEED, SECONDS = 7, 3


def tags_of(style: str) -> list[float]:
    with TemporaryDirectory() as folder:
        path = f"{folder}/clip.wav"
        # At full level, the makers' half-precision spectrogram overflows.
        soundfile.write(path, synthesize(style, SEED, SECONDS) / 4, RATE, "FLOAT")
        taggrams = [extractor(path, name, extract_features=False)[0] for name in ("MSD_musicnn", "MTT_musicnn")]
    return [round(float(value), 4) for taggram in taggrams for value in taggram[0]]


if __name__ == "__main__":
    golden = {"seed": SEED, "seconds": SECONDS, "gain": 0.25, "tags": {style: tags_of(style) for style in STYLES}}
    Path(__file__).parents[1].joinpath("tests", "fixtures", "musicnn.json").write_text(json.dumps(golden) + "\n")
