# One image for all five services. The command chooses the role.
FROM python:3.11-slim-bookworm AS base

ENV PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PIP_ROOT_USER_ACTION=ignore \
    PYTHONUNBUFFERED=1

# A new volume takes its owner and mode from the folder that it covers.
RUN useradd --uid 10001 --create-home covertlink \
    && groupadd --gid 10002 willie \
    && install -d -o covertlink -g covertlink -m 700 /data /keys /public-weights

COPY constraints.txt pyproject.toml docker/requirements.sh /src/
WORKDIR /src


# The package is apart from what it needs, so that the large layer survives changes to the source.
FROM base AS package
COPY README.md LICENSE ./
COPY services services
COPY shared shared
# Willie runs in the one group that may not read the covert weights.
RUN pip install --no-deps --prefix /package . \
    && find /package \( -name '*-covert.safetensors' -o -name '*-encoder.safetensors' \) \
        -exec chgrp willie {} + -exec chmod 604 {} +


# With a compiler and torch's headers, for the presets that use torch.compile.
FROM base AS trainer
# pip's default torch for Linux has CUDA. This names an index with another, such as a CPU-only one.
ARG TORCH_INDEX_URL=""
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/*
RUN sh requirements.sh wan
COPY --from=package /package /usr/local
USER 10001
WORKDIR /runs
CMD ["covertlink", "train", "--help"]


FROM base AS service
ARG TORCH_INDEX_URL=""
WORKDIR /usr/local/lib/python3.11/site-packages
RUN sh /src/requirements.sh \
    && rm -rf torch/include torch/test torch/bin/test_* torch/bin/*Test torch/bin/protoc* \
    && find matplotlib numpy scipy sklearn sympy networkx -name tests -prune -exec rm -r {} +
COPY --from=package /package /usr/local
USER 10001
WORKDIR /home/covertlink
CMD ["covertlink", "--help"]
