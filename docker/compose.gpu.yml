# docker compose -f docker-compose.yml -f docker/compose.gpu.yml up --build
# It needs NVIDIA's container toolkit. A service that finds no CUDA device refuses to start.
x-gpu: &gpu
  build:
    args:
      # Empty, for pip's default build of torch, which has CUDA.
      TORCH_INDEX_URL: ${TORCH_CUDA_INDEX_URL:-}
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
  alice: *gpu
  bob: *gpu
  willie: *gpu
