import torch
from silero_vad import load_silero_vad

tone = torch.sin(torch.arange(16000) * 0.06) * torch.sin(torch.arange(16000) * 0.002)
print(load_silero_vad(onnx=True).audio_forward(tone, 16000).tolist())
