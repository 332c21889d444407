// Leaking water tanks, in JavaScript, for ICARUS's socket protocol. An agent opens a valve to keep its tank half full.
// Options: `steps` in an episode; `rate`, to keep its own clock; `gauge`, the milliseconds that reading the level takes.
const net = require("node:net");
const { decode, encode } = require("@msgpack/msgpack");

const [, host, port] = process.env.ICARUS_ADDRESS.match(/(.*):(\d+)/);

function session(socket) {
  let tanks, options, held, clock;

  function send(frame) {
    const body = encode(frame);
    const length = Buffer.alloc(4);
    length.writeUInt32BE(body.length);
    socket.write(Buffer.concat([length, body]));
  }

  function begin(tank, episode) {
    const luck = Math.abs(Math.sin(1 + tank.seed + 1000 * episode));
    Object.assign(tank, { episode, level: 0.2 + 0.6 * luck, leak: 0.002 + 0.004 * luck, age: 0 });
  }

  function observe() {
    return options.gauge ? {} : { observation: tanks.map((tank) => [tank.level, tank.leak]) };
  }

  function step() {
    tanks.forEach((tank, row) => {
      if (!held.active[row]) return;
      tank.level += 0.01 * held.actions[row][0] - tank.leak;
      tank.age += 1;
    });
    const reward = tanks.map((tank) => 1 - Math.abs(tank.level - 0.5));
    const terminated = tanks.map((tank) => tank.level < 0 || tank.level > 1);
    const truncated = tanks.map((tank) => tank.age >= options.steps);
    // On its own clock, it does not wait to be reset.
    if (options.rate) tanks.forEach((tank, row) => (terminated[row] || truncated[row]) && begin(tank, tank.episode + 1));
    send({ type: "state", reward, terminated, truncated, ...observe() });
  }

  const handlers = {
    open(frame) {
      options = { steps: 200, ...frame.options };
      tanks = Array.from({ length: frame.worlds }, (_, row) => ({ seed: frame.seed + frame.first + row }));
      const actions = [{ low: 0, high: 1, whole: true }];
      send({ type: "ready", observation: ["level", "leak"], actions, read: Boolean(options.gauge), rate: options.rate });
    },
    reset(frame) {
      tanks.forEach((tank, row) => frame.worlds[row] && begin(tank, frame.episodes[row]));
      send({ type: "state", ...observe() });
    },
    read(frame) {
      const values = frame.agents.map((row, index) => {
        if (frame.positions[index] === 1) return tanks[row].leak;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, options.gauge);
        return tanks[row].level;
      });
      send({ type: "readings", values });
    },
    step(frame) {
      held = frame;
      if (!options.rate) step();
      else clock ??= setInterval(step, 1000 / options.rate);
    },
    close: () => socket.end(),
    error(frame) {
      console.error(`refused: ${frame.message}`);
      process.exit(1);
    },
  };

  let received = Buffer.alloc(0);
  socket.on("data", (data) => {
    received = Buffer.concat([received, data]);
    while (received.length >= 4 && received.length >= 4 + received.readUInt32BE()) {
      const end = 4 + received.readUInt32BE();
      const frame = decode(received.subarray(4, end));
      received = received.subarray(end);
      handlers[frame.type](frame);
    }
  });
  socket.on("close", () => clearInterval(clock));
  send({ type: "hello", version: 1, token: process.env.ICARUS_TOKEN });
}

// With --stay, it serves one session after another, as a simulator that you start yourself must.
function connect() {
  const socket = net.connect({ host, port, noDelay: true }, () => session(socket));
  socket.on("error", () => {});
  if (process.argv.includes("--stay")) socket.on("close", () => setTimeout(connect, 100));
}

connect();
