services:
  wakeful:
    build: .
    restart: unless-stopped
    # On PostgreSQL a job is tied to the name of the host that it was added on.
    hostname: wakeful
    environment:
      TZ: ${TZ:?Put your time zone in a file named .env, such as TZ=Asia/Shanghai}
    ports:
      - 127.0.0.1:8765:8765
    volumes:
      - data:/data
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    # Work gets two seconds to finish, and messages ten to go out.
    stop_grace_period: 20s

volumes:
  data:
