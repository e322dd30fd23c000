"""Finds the speech in some made-up vowels. sherpa-onnx brings a runtime of its own."""

import sys

import numpy as np
import sherpa_onnx

config = sherpa_onnx.VadModelConfig()
config.silero_vad.model = sys.argv[1]
config.silero_vad.threshold = 0.05
model = sherpa_onnx.VadModel.create(config)
time = np.arange(576 * 120) / 16000
pitch = 2 * np.pi * (120 * time + 3 * np.sin(7 * time))
voice = sum(np.sin(k * pitch) / (1 + abs(k - 5 - 3 * np.sin(9 * time))) for k in range(1, 25))
sound = (0.1 * voice * (time % 2 < 1)).astype("f4")
print("".join(str(int(model.is_speech(window))) for window in sound.reshape(-1, 576)))
