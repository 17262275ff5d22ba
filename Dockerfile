FROM python:3.14-slim

RUN useradd --uid 1000 --create-home tagloop
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[7z,encoder,parquet]'

USER 1000
WORKDIR /home/tagloop
ENV NUMBA_CACHE_DIR=/home/tagloop/.cache/numba
# Compile the kernels now, rather than at each start.
RUN tagloop replay /source/examples/history.jsonl

ENTRYPOINT ["tagloop"]
CMD ["up"]
