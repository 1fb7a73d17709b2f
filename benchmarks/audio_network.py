"""The CPU time of both musicnn networks on the same patches: ours, and by other runners of the same weights.

The runners cannot share an environment, so each step takes a scratch FOLDER:

    python -m benchmarks.audio_network ours FOLDER      # first: it writes the patches
    python -m benchmarks.audio_network export FOLDER    # as for tools/musicnn_golden.py, with tf2onnx and onnx 1.16
    python -m benchmarks.audio_network onnx FOLDER      # with onnxruntime
    python -m benchmarks.audio_network essentia FOLDER  # with essentia-tensorflow
"""

from __future__ import annotations

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

NETWORKS, PATCHES = ("MSD_musicnn", "MTT_musicnn"), 24
Runner = Callable[[np.ndarray], np.ndarray]
"""From patches to their tags."""


def ours(folder: Path) -> list[Runner]:
    from beetsplug.tagverify.audio import network
    from demo.synth import STYLES, synthesize

    network.download(folder)
    sounds = [synthesize(list(STYLES)[seed % len(STYLES)], seed, 3) for seed in range(PATCHES)]
    np.save(folder / "patches.npy", np.array(list(map(network.patch_of, sounds))))
    return [lambda patches, own=own: np.array([own(p)[0] for p in patches]) for own in network.load_networks(folder)]


def export(folder: Path) -> list[Runner]:
    import musicnn.models
    import tensorflow.compat.v1 as tf
    import tf2onnx

    tf.disable_eager_execution()
    for name in NETWORKS:
        with tf.Graph().as_default() as graph, tf.Session() as session:
            patches = tf.placeholder(tf.float32, [None, 187, 96], "patches")
            tf.sigmoid(musicnn.models.define_model(patches, False, name, 50)[0], "tags")
            tf.train.Saver().restore(session, f"{Path(musicnn.__file__).parent / name}/")
            frozen = tf.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["tags"])
        (folder / f"{name}.pb").write_bytes(frozen.SerializeToString())
        ends = {"input_names": ["patches:0"], "output_names": ["tags:0"]}
        tf2onnx.convert.from_graph_def(frozen, **ends, output_path=str(folder / f"{name}.onnx"))
    return []


def onnx(folder: Path) -> list[Runner]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    sessions = [onnxruntime.InferenceSession(folder / f"{name}.onnx", options) for name in NETWORKS]
    return [lambda patches, own=own: own.run(None, {"patches:0": patches})[0] for own in sessions]


def essentia(folder: Path) -> list[Runner]:
    from essentia import Pool
    from essentia.standard import TensorflowPredict

    def runner(name: str) -> Runner:
        predict = TensorflowPredict(graphFilename=str(folder / f"{name}.pb"), inputs=["patches"], outputs=["tags"])

        def run(patches: np.ndarray) -> np.ndarray:
            pool = Pool()
            pool.set("patches", patches[:, None])
            return predict(pool)["tags"].reshape(len(patches), -1)

        return run

    return list(map(runner, NETWORKS))


def main() -> None:
    steps = {step.__name__: step for step in (ours, export, onnx, essentia)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=steps)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    os.environ |= {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
    if not (runners := steps[args.step](args.folder)):
        return
    patches, times = np.load(args.folder / "patches.npy"), []
    for batches in (1, 8, PATCHES) * 2:  # each runner gets its best batch size, warmed up
        start = time.process_time()
        tags = np.hstack([np.vstack(list(map(run, np.split(patches, batches)))) for run in runners])
        times.append((time.process_time() - start) / PATCHES)
    if args.step == "ours":
        np.save(args.folder / "tags.npy", tags)
    difference = np.abs(tags - np.load(args.folder / "tags.npy")).max()
    print(f"{args.step}: {min(times) * 1000:.1f} ms a patch; its tags differ from ours by at most {difference:.5f}")


if __name__ == "__main__":
    main()
