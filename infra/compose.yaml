# Spark, Ray, S3 and MLflow on PostgreSQL in containers. Secrets come from infra/.env; see docs/clusters.md.
name: kingmaker

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: kingmaker
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set it in infra/.env}

x-environment: &environment
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  MLFLOW_TRACKING_URI: http://mlflow:5000
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_TOKEN:?set it in infra/.env}

x-kingmaker: &kingmaker
  image: kingmaker
  pull_policy: never
  init: true
  environment: *environment

services:
  # docker compose run --rm --use-aliases client kingmaker ...
  client:
    <<: *kingmaker
    profiles: [client]
    environment:
      <<: *environment
      RAY_API_SERVER_ADDRESS: http://ray-head:8265
      SPARK_LOCAL_HOSTNAME: client  # the name by which executors reach the driver

  s3:
    image: chrislusf/seaweedfs:4.18
    command: server -s3 -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0 -master.telemetry=false -volume.max=1000
    environment: *s3-keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]

  bucket:
    <<: *kingmaker
    command: [python, -c, "from pyarrow import fs; fs.FileSystem.from_uri('s3://kingmaker?allow_bucket_creation=true')[0].create_dir('kingmaker')"]
    restart: on-failure
    depends_on: [s3]

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in infra/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 2s
      retries: 60

  mlflow:
    <<: *kingmaker
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --allowed-hosts=mlflow:5000,localhost:5000,127.0.0.1:5000
      - --backend-store-uri=postgresql://mlflow@postgres/mlflow
      - --artifacts-destination=s3://kingmaker/artifacts
    environment:
      <<: *environment
      PGPASSWORD: ${POSTGRES_PASSWORD}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    depends_on:
      postgres: {condition: service_healthy}

  spark-master:
    <<: *kingmaker
    command: spark-class org.apache.spark.deploy.master.Master --host spark-master
    environment:
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false

  spark-worker:
    <<: *kingmaker
    command: spark-class org.apache.spark.deploy.worker.Worker --work-dir /tmp/spark spark://spark-master:7077
    scale: 2
    depends_on: [spark-master]

  ray-head:
    <<: *kingmaker
    command: ray start --block --head --dashboard-host=0.0.0.0
    shm_size: 4gb
    ports: ["127.0.0.1:8265:8265"]

  ray-node:
    <<: *kingmaker
    command: ray start --block --address=ray-head:6379
    shm_size: 4gb
    restart: on-failure
    depends_on: [ray-head]

volumes:
  postgres:
  s3:
