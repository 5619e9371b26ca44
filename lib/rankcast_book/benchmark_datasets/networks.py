"""Embeddings from two small pretrained networks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rankcast._typing import FloatArray, StringArray
from rankcast_book.benchmark_datasets.sources import download_model_file

_BATCH_SIZE = 64
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], dtype=np.float32)
_IMAGENET_STD = np.array([0.229, 0.224, 0.225], dtype=np.float32)


def embed_with_minilm(texts: StringArray) -> FloatArray:
    """Return MiniLM's sentence embeddings, of unit length, along a new last axis."""
    from onnxruntime import InferenceSession, SessionOptions
    from tokenizers import Tokenizer

    model, options = "Xenova/all-MiniLM-L6-v2", SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(download_model_file(model, "onnx/model.onnx"), options)
    tokenizer = Tokenizer.from_file(download_model_file(model, "tokenizer.json"))
    tokenizer.padding = None  # each batch holds texts of one length
    encode = tokenizer.compile().encode
    tokens = [encode(text).ids for text in texts.ravel().tolist()]
    lengths = np.array([len(text_tokens) for text_tokens in tokens])
    vectors = np.empty((len(tokens), 384), dtype=np.float32)
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        for batch in np.array_split(rows, 1 + len(rows) // _BATCH_SIZE):
            ids = np.array([tokens[row] for row in batch], dtype=np.int64)
            feed = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
            vectors[batch] = session.run(None, feed)[0].mean(axis=1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors.reshape(*texts.shape, -1)


def embed_with_resnet(images: FloatArray) -> FloatArray:
    """Return the maps after ResNet-18's third stage, for (N, H, W, RGB) images in [0, 1].

    Three stages are a dozen matrix products, which is not worth a dependency on PyTorch.
    """
    from safetensors.numpy import load_file

    weights = load_file(download_model_file("timm/resnet18.a1_in1k", "model.safetensors"))

    def extract_windows(maps: FloatArray, width: int, stride: int) -> FloatArray:
        padded = np.pad(maps, [(0, 0), (width // 2,) * 2, (width // 2,) * 2, (0, 0)])
        return sliding_window_view(padded, (width, width), axis=(1, 2))[:, ::stride, ::stride]

    def apply_convolution(maps: FloatArray, conv: str, norm: str, stride: int = 1) -> FloatArray:
        kernel = weights[f"{conv}.weight"]
        maps = np.tensordot(
            extract_windows(maps, kernel.shape[-1], stride), kernel, ([4, 5, 3], [2, 3, 1])
        )
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        return (maps - weights[f"{norm}.running_mean"]) * gain + weights[f"{norm}.bias"]

    def run_network(batch: FloatArray) -> FloatArray:
        maps = apply_convolution((batch - _IMAGENET_MEAN) / _IMAGENET_STD, "conv1", "bn1", 2).clip(
            0
        )
        maps = extract_windows(maps, 3, 2).max(axis=(4, 5))
        for name in (f"layer{stage}.{block}" for stage in (1, 2, 3) for block in (0, 1)):
            stride = 2 if f"{name}.downsample.0.weight" in weights else 1
            inner = apply_convolution(maps, f"{name}.conv1", f"{name}.bn1", stride).clip(0)
            if stride > 1:
                maps = apply_convolution(
                    maps, f"{name}.downsample.0", f"{name}.downsample.1", stride
                )
            maps = (maps + apply_convolution(inner, f"{name}.conv2", f"{name}.bn2")).clip(0)
        return maps

    batches = np.array_split(images.astype(np.float32, copy=False), 1 + len(images) // _BATCH_SIZE)
    return np.concatenate([run_network(batch) for batch in batches])
