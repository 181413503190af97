# One image for the command line, Spark, Ray and MLflow. PyPI's PyTorch 2.13 brings CUDA 13.0 and NCCL with it.
# To use a GPU (Turing or later), the host needs NVIDIA's driver 580 or later and its Container Toolkit.
#   docker build -f infra/Dockerfile -t kingmaker .
FROM python:3.11-slim-bookworm

# `train.compile` needs gcc and g++, Spark's scripts procps, LightGBM libgomp1, and KubeRay's probes wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ gcc libgomp1 openjdk-17-jre-headless procps wget \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=target=/source pip install --no-cache-dir --constraint /source/infra/constraints.txt /source

RUN useradd --create-home --uid 1000 kingmaker
USER 1000
WORKDIR /home/kingmaker
ENV HOME=/home/kingmaker \
    MLFLOW_DISABLE_TELEMETRY=true \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=none
RUN python -c "from pathlib import Path; from kingmaker.training.cluster.node import quiet_home; quiet_home(Path.home())"
COPY conf conf

CMD ["kingmaker", "--help"]
