data: {frames: 8, batch_per_gpu: 32}
model:
  generator: {noise: [4, 2], clip: 1.0}
training:
  optimizer: {rate: 0.05}
