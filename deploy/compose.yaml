# A head and two workers, on a network of their own. No port is published.
name: icarus

x-node: &node
  image: icarus
  pull_policy: never
  init: true
  restart: unless-stopped
  shm_size: 1gb
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    RAY_AUTH_TOKEN: "${RAY_AUTH_TOKEN:?set it to a secret, such as that of: openssl rand -hex 32}"
    # For an s3:// run folder. Each is passed on if it is set.
    AWS_ENDPOINT_URL:
    AWS_REGION:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:

services:
  head:
    <<: *node
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [start-node, --head, --num-cpus=0, --object-store-memory=500000000]
    volumes: ["data:/data"]
  worker:
    <<: *node
    command: [start-node, "--address=head:6379", --num-cpus=2, --object-store-memory=500000000]
    depends_on: [head]
    deploy: { replicas: 2 }

volumes:
  data:
