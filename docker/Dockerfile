# One image for all five services. The command chooses the role.
FROM python:3.11-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PIP_ROOT_USER_ACTION=ignore \
    PYTHONUNBUFFERED=1

# torch comes first, so that its large layer survives changes to the source. pip's default build
# for Linux has CUDA. TORCH_INDEX_URL names an index with another, such as a small CPU-only one.
ARG TORCH_INDEX_URL=""
WORKDIR /src
COPY constraints.txt ./
RUN pip install ${TORCH_INDEX_URL:+--index-url "$TORCH_INDEX_URL"} --requirement constraints.txt

COPY pyproject.toml README.md LICENSE ./
COPY services services
COPY shared shared
# A new volume takes its owner and mode from the folder that it covers.
RUN pip install --constraint constraints.txt . \
    && useradd --uid 10001 --create-home covertlink \
    && install -d -o covertlink -g covertlink -m 700 /data /keys

USER 10001
WORKDIR /home/covertlink
CMD ["covertlink", "--help"]
