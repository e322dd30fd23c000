import hashlib

from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

FILE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
model, config = (hf_hub_download("rhasspy/piper-voices", name) for name in (FILE, FILE + ".json"))
without_noise = SynthesisConfig(noise_scale=0, noise_w_scale=0)
for chunk in PiperVoice.load(model, config).synthesize("Where it ran.", without_noise):
    print(len(chunk.audio_int16_bytes), hashlib.sha256(chunk.audio_int16_bytes).hexdigest())
