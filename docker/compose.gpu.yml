# docker compose -f docker-compose.yml -f docker/compose.gpu.yml up --build
# It needs NVIDIA's container toolkit. A service that finds no CUDA device refuses to start.
x-cuda-build: &cuda-build
  build:
    args:
      # Empty, for pip's default build of torch, which has CUDA.
      TORCH_INDEX_URL: ${TORCH_CUDA_INDEX_URL:-}

x-gpu: &gpu
  environment:
    COVERTLINK_DEVICE: cuda
  deploy:
    resources:
      reservations:
        devices:
          - driver: nvidia
            count: all
            capabilities: [gpu]

services:
  prepare: *cuda-build
  alice: *gpu
  bob: *gpu
  willie: *gpu
  train:
    <<: [*cuda-build, *gpu]
