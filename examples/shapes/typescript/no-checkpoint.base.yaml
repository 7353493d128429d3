model: { name: mlp, units: [16], dropout: 0.1 }
loss: { name: meanSquaredError }
optimizer: { name: adam, lr: 0.01, beta1: 0.5 }
batchSize: 16
