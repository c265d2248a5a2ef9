services:
  mango:
    build: .
    env_file: .env
    environment:
      MANGO_STATE_URI: mongodb://state:27017/mango
    depends_on:
      state:
        condition: service_healthy
    init: true
    restart: unless-stopped
    # Running turns get 25 seconds to finish.
    stop_grace_period: 30s

  # It has no password, so it publishes no port: only Mango can reach it.
  state:
    image: mongo:8.0
    environment:
      # With the image's own value of 0, mongod 8 exits on Linux 6.19 and later.
      GLIBC_TUNABLES: glibc.pthread.rseq=1
    volumes:
      - state:/data/db
    healthcheck:
      test: ["CMD", "mongosh", "--quiet", "--eval", "db.runCommand({ ping: 1 })"]
      interval: 10s
      start_period: 30s
    restart: unless-stopped

volumes:
  state:
