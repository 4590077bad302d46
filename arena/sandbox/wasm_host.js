// A host's process under `isolation: wasm`: Pyodide's build of Python, run by Deno.
//
// Deno's permissions confine the bot, and nothing here is relied on for that. This gives Python
// its files, pipes and clock. It starts from an image of Python's memory, as a fork would.

const job = JSON.parse(Deno.args[0]);
const ENOENT = 44;
const [FOLDER, UNLISTED_FOLDER, FILE] = [0o040555, 0o040111, 0o100444];
const [PAGE, SMALLEST_FILE, LOOK_MS] = [4096, 32_000, 5];

// The bot's clock runs slowly, as its code does, and stands still while it waits for the referee.
const realNow = performance.now.bind(performance);
const began = Date.now();
let waited = 0;
performance.now = () => (realNow() - waited) / job.clockRate;
Date.now = () => began + performance.now();

// Otherwise Emscripten would take this for Node, and ask for what Deno refuses.
delete globalThis.process;
globalThis.window = globalThis;
const { default: createPython } = await import(job.emscripten);

let look = () => {};
let mostBytes = Infinity;
const python = { noInitialRun: true, API: { runtimeEnv: {}, config: {} }, instantiateWasm };
python.preRun = [() => Object.assign(python.ENV, job.environment)];
await createPython(python);
const { FS, MEMFS } = python;

function instantiateWasm(imports, done) {
  const { emscripten_resize_heap: grow, emscripten_get_now: now } = imports.env;
  let calls = 0;
  Object.assign(imports.env, {
    Jsv_GetError_import() {},
    JsvError_Check() {},
    exit: Deno.exit,
    proc_exit: Deno.exit,
    emscripten_resize_heap: (size) => size >>> 0 <= mostBytes && grow(size),
    // Python calls the first of these all the time as it runs, and the second as it sleeps.
    _Py_CheckEmscriptenSignals_Helper: () => (++calls % 16 || look(), 0),
    emscripten_get_now: () => (look(), now()),
  });
  const bytes = Deno.readFileSync(job.module);
  const module = new WebAssembly.Module(bytes);
  bytes.buffer.transfer(0); // frees it now
  done(new WebAssembly.Instance(module, imports), module);
}

/** Show a real file or folder, read-only. What is in a folder is read when first asked for. */
function show(parent, name, path) {
  let contents;
  try {
    contents = Deno.statSync(path).isDirectory ? null : Deno.readFileSync(path);
  } catch {
    throw new FS.ErrnoError(ENOENT);
  }
  const node = MEMFS.createNode(parent, name, contents ? FILE : FOLDER, 0);
  for (const each of [node, parent]) each.atime = each.mtime = each.ctime = 0;
  node.node_ops = {
    ...node.node_ops,
    setattr() {},
    lookup: (_, child) => show(node, child, `${path}/${child}`),
    readdir: () => [".", "..", ...Array.from(Deno.readDirSync(path), (entry) => entry.name)],
  };
  return contents ? Object.assign(node, { contents, usedBytes: contents.length }) : node;
}

// Pyodide hashes text with FNV. Other Pythons use SipHash-1-3, and the order of a set follows from
// it. Each of its four 64-bit words is a low and a high half here, and its key is zero.
const SIP_START = Uint32Array.of(
  ...[0x70736575, 0x736f6d65, 0x6e646f6d, 0x646f7261],
  ...[0x6e657261, 0x6c796765, 0x79746573, 0x74656462],
);
const sip = new Uint32Array(8);

function sipMix(a, b, bits) {
  const low = sip[b];
  const high = sip[b + 1];
  const sum = sip[a] + low;
  sip[a] = sum;
  sip[a + 1] += high + (sum > 0xffffffff ? 1 : 0);
  sip[b] = ((low << bits) | (high >>> (32 - bits))) ^ sip[a];
  sip[b + 1] = ((high << bits) | (low >>> (32 - bits))) ^ sip[a + 1];
}

function sipHalfRound(a, c, first, second) {
  sipMix(a, 2, first);
  sipMix(c, 6, second);
  const low = sip[a];
  sip[a] = sip[a + 1];
  sip[a + 1] = low;
}

function sipRound(low = 0, high = 0) {
  sip[6] ^= low;
  sip[7] ^= high;
  sipHalfRound(0, 4, 13, 16);
  sipHalfRound(4, 0, 17, 21);
  sip[0] ^= low;
  sip[1] ^= high;
}

function sipHash(start, length) {
  const heap = python.HEAPU8;
  let low = 0;
  let high = 0;
  sip.set(SIP_START);
  for (let at = 0; at < length; at++) {
    const byte = heap[(start + at) >>> 0] << (8 * (at & 3));
    if (at & 4) high |= byte;
    else low |= byte;
    if ((at & 7) === 7) {
      sipRound(low, high);
      low = high = 0;
    }
  }
  sipRound(low, high | (length << 24));
  sip[4] ^= 0xff;
  for (let round = 0; round < 3; round++) sipRound();
  return sip[0] ^ sip[2] ^ sip[4] ^ sip[6];
}

function run(source) {
  if (python._PyRun_SimpleString(python.stringToNewUTF8(source))) Deno.exit(1);
}

/** Join descriptors 0, 1 and 2 to the process's own. */
function openPipes() {
  [Deno.stdin, Deno.stdout, Deno.stderr].forEach((pipe, fd) => {
    const bytes = (heap, start, length) => new Uint8Array(heap.buffer, start, length);
    const stream = FS.getStream(fd);
    stream.tty = undefined;
    stream.stream_ops = {
      read(_, ...place) {
        const since = realNow();
        const count = pipe.readSync(bytes(...place));
        waited += realNow() - since;
        return count ?? 0;
      },
      write(_, heap, start, length) {
        if (fd === 1) look(true);
        for (let sent = 0; sent < length; ) {
          sent += pipe.writeSync(bytes(heap, start + sent, length - sent));
        }
        return length;
      },
    };
  });
}

function isEmpty(page) {
  const words = python.HEAPU32;
  for (let at = page / 4; at < (page + PAGE) / 4; at++) if (words[at]) return false;
  return true;
}

/** Start Python, run `job.source`, and write its memory, less the pages that are empty. */
function makeImage() {
  const known = python.wasmTable.length;
  python._Py_InitializeEx(0);
  run(job.source);
  for (let slot = known; slot < python.wasmTable.length; slot++) {
    if (python.wasmTable.get(slot)) throw new Error("a library was loaded that the image lacks");
  }
  const [size, spans] = [python.HEAPU8.length, []];
  for (let start = 0; start < size; start += PAGE) {
    if (isEmpty(start)) continue;
    if (spans.at(-1)?.[1] === start) spans.at(-1)[1] += PAGE;
    else spans.push([start, start + PAGE]);
  }
  Deno.writeFileSync(job.image, new Uint8Array());
  for (const span of spans) {
    Deno.writeFileSync(job.image, python.HEAPU8.subarray(...span), { append: true });
  }
  const handles = Object.entries(python.LDSO.loadedLibsByHandle).map(([k, v]) => [k, v.name]);
  const index = { size, spans, handles };
  Deno.writeTextFileSync(`${job.image}.json`, JSON.stringify(index));
}

function loadImage() {
  const { size, spans, handles } = JSON.parse(Deno.readTextFileSync(`${job.image}.json`));
  const written = python._sbrk(0);
  python._emscripten_resize_heap(size);
  const heap = python.HEAPU8;
  using image = Deno.openSync(job.image);
  let end = 0;
  for (let [start, stop] of [...spans, [size, size]]) {
    // Writing to a page would take real memory, so an empty one is left alone.
    for (; end < Math.min(start, written); end += PAGE) {
      if (!isEmpty(end)) heap.fill(0, end, end + PAGE);
    }
    while (start < stop) start += image.readSync(heap.subarray(start, stop)) ?? NaN;
    end = stop;
  }
  const { loadedLibsByHandle, loadedLibsByName } = python.LDSO;
  for (const [handle, name] of handles) loadedLibsByHandle[handle] = loadedLibsByName[name];
}

/** The size of the bot's temporary files, with those that it has deleted and holds open. */
function scratchBytes(scratch) {
  const nodes = new Set(Object.values(scratch.contents));
  for (const stream of FS.streams) if (stream?.node.parent === scratch) nodes.add(stream.node);
  let total = 0;
  for (const node of nodes) {
    total += Math.max(node.usedBytes ?? 0, SMALLEST_FILE);
    if (FS.isDir(node.mode)) for (const child of Object.values(node.contents)) nodes.add(child);
  }
  return total;
}

function leaveWithStack(status) {
  look = () => {};
  python._PyGILState_Ensure(); // it is let go during a sleep
  run("import faulthandler; faulthandler.dump_traceback(2, all_threads=False)");
  Deno.exit(status);
}

/** Run the host. The referee reads its game from the mark, and its files' size from the mark's. */
function serve() {
  const file = Deno.openSync(job.mark, { write: true });
  Deno.permissions.revokeSync({ name: "write" });
  const ptr = python._calloc(job.markBytes, 1);
  const mark = FS.open("/.mark", "w+");
  FS.ftruncate(mark.fd, job.markBytes);
  mark.stream_ops = { ...mark.stream_ops, mmap: () => ({ ptr, allocated: false }) };
  const scratch = FS.lookupPath("/tmp").node;
  let [due, size] = [0, 0];
  look = (isReplying) => {
    if (!isReplying && realNow() < due) return;
    if (size !== (size = scratchBytes(scratch))) file.truncateSync(job.markBytes + size);
    due = realNow() + LOOK_MS;
    if (isReplying) return;
    file.seekSync(0, Deno.SeekMode.Start);
    file.writeSync(python.HEAPU8.subarray(ptr, ptr + job.markBytes));
    try {
      Deno.statSync(job.stop);
    } catch {
      return;
    }
    leaveWithStack(0);
  };
  python.HEAP8[python._Py_EMSCRIPTEN_SIGNAL_HANDLING] = 1;
  mostBytes = python.HEAPU8.length + job.memoryBytes;
  FS.root.mode = UNLISTED_FOLDER;
  try {
    run(`${job.source}(${mark.fd})`);
  } catch (error) {
    console.error(String(error));
    leaveWithStack(job.crashStatus);
  }
}

for (const [name, path] of Object.entries(job.folders)) {
  const parts = name.split("/");
  const base = parts.pop();
  FS.mkdirTree(parts.join("/"));
  show(FS.lookupPath(parts.join("/") || "/").node, base, path);
}
// An image holds the addresses of these libraries, so they are loaded alike before it is.
for (const library of job.libraries) python.loadDynamicLibrary(library, { nodelete: true });
python.HEAPU32[python._PyHash_GetFuncDef() / 4] = python.addFunction(sipHash, "iii");
openPipes();
if (job.mark) {
  loadImage();
  serve();
} else {
  makeImage();
}
Deno.exit(0);
