// An editor for the tests, over the client that VS Code's own adapters are tested with.
// crates/wavebreak/tests/e2e/editors.rs compiles the programs and names them in the environment.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import process from 'node:process';
import { test } from 'node:test';
import support from '@vscode/debugadapter-testsupport';

export const { wavebreak, programs } = JSON.parse(process.env.WAVEBREAK_TEST);

/** The number of the line that ends in the comment `mark: NAME`. */
export function line(program, mark) {
  const lines = readFileSync(program.source, 'utf8').split('\n');
  const index = lines.findIndex((text) => text.endsWith(`mark: ${mark}`));
  assert.ok(index >= 0, `no mark ${mark}`);
  return index + 1;
}

/** A test that gets an editor of its own, and a folder. */
export function session(name, body) {
  test(name, { timeout: 120_000 }, async (context) => {
    const folder = mkdtempSync(`${tmpdir()}/wavebreak é `);
    const editor = new Editor(folder);
    context.after(async () => {
      await editor.close();
      rmSync(folder, { recursive: true });
    });
    await editor.start();
    await body(editor, folder);
  });
}

class Editor extends support.DebugClient {
  /** Every message that has arrived, and the events that no test has taken yet. */
  messages = [];
  #untaken = [];

  constructor(folder) {
    super(wavebreak, 'dap', 'wavebreak', { env: { ...process.env, XDG_CONFIG_HOME: folder } }, true);
  }

  async start() {
    await super.start();
    this.exit = once(this._adapterProcess, 'close');
  }

  /** Ends the input, and gives the adapter's exit status. */
  async close() {
    this._adapterProcess.stdin.end();
    return (await this.exit)[0];
  }

  dispatch(text) {
    const message = JSON.parse(text);
    assert.equal(message.seq, this.messages.length + 1);
    if (message.success === false) assert.equal(message.body.error.format, message.message);
    this.messages.push(message);
    this.#untaken.push(message);
    super.dispatch(text);
    this.emit('message');
  }

  /** The oldest message that passes `wanted` and has not been taken. */
  async take(wanted) {
    for (;;) {
      const index = this.#untaken.findIndex(wanted);
      if (index >= 0) return this.#untaken.splice(index, 1)[0];
      await once(this, 'message');
    }
  }

  async event(name) {
    return (await this.take((message) => message.event === name)).body;
  }

  async ask(command, args) {
    return (await this.send(command, args)).body;
  }

  output(category) {
    const events = this.messages.filter((it) => it.event === 'output' && it.body.category === category);
    return events.map((it) => it.body.output).join('');
  }

  async printed(text) {
    while (!this.output('stdout').includes(text)) await once(this, 'message');
  }

  /** Goes as far as the breakpoints are wanted. */
  async open(request, configuration) {
    const abilities = { supportsInvalidatedEvent: true, supportsMemoryReferences: true, supportsVariableType: true };
    const client = { adapterID: 'wavebreak', pathFormat: 'path', ...abilities };
    this.capabilities = await this.ask('initialize', client);
    await this.ask(request, configuration);
    await this.event('initialized');
  }

  /** Each wish is a mark, or an object with a `mark` and options. */
  async breakAt(program, ...wishes) {
    const placed = (wish) => ({ ...(wish.mark && wish), line: line(program, wish.mark ?? wish) });
    const request = { source: { path: program.source }, breakpoints: wishes.map(placed) };
    return (await this.ask('setBreakpoints', request)).breakpoints;
  }

  async runTo(program, wish, configuration) {
    await this.open('launch', { program: program.path, ...configuration });
    await this.breakAt(program, wish);
    return this.go('configurationDone');
  }

  /** Waits for a stop, and looks at its stack as an editor does. */
  async stopped() {
    const message = await this.take((it) => ['stopped', 'terminated'].includes(it.event));
    assert.equal(message.event, 'stopped', this.output('console'));
    this.threadId = message.body.threadId;
    this.frames = (await this.ask('stackTrace', { threadId: this.threadId })).stackFrames;
    this.frameId = this.frames[0].id;
    return { ...message.body, line: this.frames[0].line, name: this.frames[0].name };
  }

  async go(command, options) {
    await this.ask(command, { threadId: this.threadId, ...options });
    return this.stopped();
  }

  async exitCode() {
    const message = await this.take((it) => ['stopped', 'exited'].includes(it.event));
    assert.equal(message.event, 'exited', this.output('console'));
    await this.event('terminated');
    return message.body.exitCode;
  }

  evaluate(expression, context = 'watch') {
    return this.ask('evaluate', { expression, context, frameId: this.frameId });
  }

  async value(expression) {
    return (await this.evaluate(expression)).result;
  }

  async command(text) {
    return (await this.evaluate(text, 'repl')).result;
  }

  /** The children of a scope or a variable, by name. */
  async children({ variablesReference }, page) {
    const { variables } = await this.ask('variables', { variablesReference, ...page });
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  }

  async scopes(frameId = this.frameId) {
    const { scopes } = await this.ask('scopes', { frameId });
    return Object.fromEntries(scopes.map((scope) => [scope.name, scope]));
  }

  async scope(name) {
    return this.children((await this.scopes())[name]);
  }

  async threads() {
    return (await this.ask('threads')).threads;
  }
}

/** The texts of some children, by name. */
export function values(children) {
  return Object.fromEntries(Object.values(children).map((it) => [it.name, it.value]));
}

/** Checks the fields that `expected` has. */
export function has(actual, expected) {
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, actual[key]])), expected);
}
