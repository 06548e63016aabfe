FROM python:3.11-slim

# Add cuda12 or cuda13 for a GPU worker: the extras bring the CUDA libraries with them.
ARG EXTRAS=heic
RUN --mount=type=bind,target=/source,rw \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

RUN useradd --uid 10001 --create-home eigenpress \
    && install --directory --owner eigenpress --mode 700 /data /cache
USER 10001
WORKDIR /data
ENV EIGENPRESS_DATA=/data EIGENPRESS_CACHE=/cache/loops CUPY_CACHE_DIR=/cache/cupy

EXPOSE 8000
ENTRYPOINT ["eigenpress"]
CMD ["serve", "--host", "0.0.0.0"]
