# Two images: `service` for every role but one, and `neural`, which adds torch for the gpu queue.
FROM python:3.11-slim-trixie AS service

# pg_dump and pg_restore, for `whyhire backup` and `whyhire restore`.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home whyhire

ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1
COPY . /src
RUN pip install --constraint /src/requirements.lock /src

# numba compiles for the processor that it finds, on first use, and needs somewhere to write.
ENV NUMBA_CACHE_DIR=/home/whyhire/.cache/numba PYTHONUNBUFFERED=1
WORKDIR /home/whyhire
USER 10001
CMD ["whyhire", "--help"]


FROM service AS neural

ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
USER root
RUN pip install --constraint /src/requirements.lock --no-deps --index-url "$TORCH_INDEX" torch \
    && pip install --constraint /src/requirements.lock "/src[neural]"
USER 10001
