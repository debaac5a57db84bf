// Sessions, bad messages, and the extension's manifest.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { Buffer } from 'node:buffer';
import { dirname, join } from 'node:path';
import { has, line, programs, session, wavebreak } from './editor.js';

const { cpp } = programs;
const framed = (body) => `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;

session('bad messages get an error each, and the session goes on', async (editor) => {
  await editor.open('launch', { program: cpp.path, args: ['spin'] });
  const cases = [
    [framed('{"seq": 1,'), /not JSON/],
    [framed('['.repeat(100_000)), /not JSON/],
    [framed('[]'), /must have a "seq"/],
    [framed('{"seq": 0, "type": "event", "command": "threads"}'), /"type" request/],
    ['Content-Length: many\r\n\r\n{}', /a number of bytes/],
    ['Content-Length: 999999999999\r\n\r\n', /at most 4194304 bytes/],
    [framed(JSON.stringify('x'.repeat(5 << 20))), /at most 4194304 bytes/],
    ['GET / HTTP/1.1\r\n\r\n', /must start with/],
  ];
  for (const isRunning of [false, true]) {
    if (isRunning) await editor.ask('configurationDone');
    for (const [bytes, message] of cases) {
      editor.outputStream.write(bytes);
      assert.match((await editor.take((it) => it.success === false)).message, message);
      assert.ok((await editor.threads()).length > 0);
    }
  }
});

session('requests out of order, or with wild arguments, are refused', async (editor) => {
  const refused = (command, args, message) => assert.rejects(editor.ask(command, args), message);
  await refused('launch', { program: cpp.path }, /"initialize" must come before "launch"/);
  await editor.ask('initialize', { adapterID: 'wavebreak', supportsMemoryReferences: false, supportsVariableType: false });
  await refused('initialize', {}, /done already/);
  await refused('configurationDone', {}, /"launch" must come before/);
  await refused('launch', {}, /needs a "program"/);
  await refused('launch', { program: '/no/such' }, /\/no\/such/);
  await refused('launch', { program: cpp.path, args: 'one' }, /Bad arguments/);
  await refused('launch', { program: cpp.path, cwd: '/no/such' }, /change to \/no\/such/);
  await refused('launch', { program: cpp.path, gpu: 'abacus' }, /abacus/);
  await refused('attach', { pid: -1 }, /id of a process/);
  await editor.ask('launch', { program: cpp.path, stopOnEntry: true });
  await refused('next', { threadId: 1 }, /"configurationDone" must come before/);
  await refused('launch', { program: cpp.path }, /has had its program/);
  has(await editor.go('configurationDone'), { reason: 'entry', name: 'main' });
  // This editor has said that it takes no types or references to memory.
  assert.deepEqual(await editor.evaluate('argc'), { result: '1', variablesReference: 0 });
  await refused('stepOut', { threadId: 1 }, /outermost frame/);
  await refused('stackTrace', { threadId: 99 }, /no thread 99/);
  await refused('stepBack', { threadId: 1 }, /does not know/);
  await refused('readMemory', { memoryReference: '0x0', count: 2 ** 40 }, /At most/);
  await refused('readMemory', { memoryReference: '0x0@1.99.0', count: 1 }, /no lane 99/);
  await refused('disassemble', { memoryReference: '0', instructionCount: 2 ** 40 }, /At most/);
  const far = { threadId: 1, startFrame: 2 ** 53, levels: 2 ** 53 };
  assert.deepEqual((await editor.ask('stackTrace', far)).stackFrames, []);
  const stale = editor.frameId;
  await editor.go('next');
  await refused('scopes', { frameId: stale }, /not one of this stop's/);
});

session('the program gets its arguments, folder and environment, but not the protocol', async (editor, folder) => {
  const args = ['echo', 'two words', '$HOME', framed('{}')];
  await editor.open('launch', { program: cpp.path, args, cwd: folder, env: { GREETING: 'ça va', PATH: null } });
  await editor.ask('configurationDone');
  assert.equal(await editor.exitCode(), 3);
  assert.equal(editor.output('stdout'), `${args.join('|')}|${folder}|ça va|no path|no input\n${'é'.repeat(100_000)}`);
  assert.equal(editor.output('stderr'), 'a complaint\n');
});

session('restart counts hits afresh, and terminate kills', async (editor) => {
  await editor.runTo(cpp, { mark: 'loop', hitCondition: '3' });
  const first = (await editor.event('process')).systemProcessId;
  await editor.go('continue');
  await editor.go('restart');
  assert.equal(await editor.value('i'), '2');
  await editor.ask('restart', { arguments: { program: cpp.path, args: ['spin'] } });
  await editor.printed('spinning');
  await editor.go('restart', { arguments: { program: cpp.path } });
  assert.equal(await editor.value('i'), '2');
  assert.ok(!existsSync(`/proc/${first}`));
  await editor.ask('terminate');
  await editor.event('terminated');
  await editor.ask('disconnect');
  assert.deepEqual(await editor.exit, [0, null]);
});

session('a program that handles SIGTERM ends in its own way', async (editor) => {
  await editor.open('launch', { program: cpp.path, args: ['tidy'], noDebug: true, stopOnEntry: true });
  await editor.ask('configurationDone');
  await editor.printed('spinning');
  await editor.ask('terminate');
  assert.equal(await editor.exitCode(), 7);
});

session('a second terminate kills a program that ignores the first', async (editor) => {
  await editor.open('launch', { program: cpp.path, args: ['deaf'] });
  await editor.ask('configurationDone');
  await editor.printed('spinning');
  await editor.ask('terminate');
  await editor.ask('terminate');
  await editor.event('terminated');
});

session('the end of the input kills a running program', async (editor) => {
  await editor.open('launch', { program: cpp.path, args: ['spin'] });
  await editor.ask('configurationDone');
  await editor.printed('spinning');
  const pid = (await editor.event('process')).systemProcessId;
  assert.ok(existsSync(`/proc/${pid}`));
  assert.equal(await editor.close(), 0);
  assert.ok(!existsSync(`/proc/${pid}`));
});

session('the end of the input lets an attached program go, without its breakpoints', async (editor) => {
  const child = spawn(cpp.path, ['wait']);
  try {
    await once(child.stdout, 'data');
    await editor.open('attach', { pid: child.pid });
    has((await editor.breakAt(cpp, 'loop'))[0], { verified: true });
    await editor.ask('configurationDone');
    has(await editor.go('pause', { threadId: 1 }), { reason: 'pause' });
    assert.equal(editor.frames.at(-1).name, 'main');
    await editor.ask('continue', { threadId: 1 });
    assert.equal(await editor.close(), 0);
    child.stdin.end();
    assert.deepEqual(await once(child, 'exit'), [0, null]);
  } finally {
    child.kill('SIGKILL');
  }
});

session('a core file shows its crash', async (editor, folder) => {
  execFileSync(wavebreak, ['-batch', '-nx', '-ex', 'run crash', '-ex', 'gcore dump', cpp.path], { cwd: folder });
  await editor.open('attach', { program: cpp.path, core: `${folder}/dump` });
  has(await editor.go('configurationDone'), { reason: 'exception', line: line(cpp, 'crash') });
  assert.match((await editor.ask('exceptionInfo', { threadId: editor.threadId })).description, /SIGSEGV/);
  assert.equal(await editor.value('argc'), '2');
  await assert.rejects(editor.go('continue'), /not being run/);
});

session('the packed extension starts this adapter', async (editor, folder) => {
  execFileSync('../scripts/build-vsix', [`${folder}/w.vsix`]);
  const packed = (name) => execFileSync('unzip', ['-p', `${folder}/w.vsix`, name], { encoding: 'utf8' });
  const manifest = JSON.parse(packed('extension/package.json'));
  assert.equal(`wavebreak ${manifest.version}\n`, execFileSync(wavebreak, ['--version'], { encoding: 'utf8' }));
  assert.ok(packed('extension.vsixmanifest').includes(`Id="wavebreak" Version="${manifest.version}"`));
  const [{ runtime, program, configurationAttributes }] = manifest.contributes.debuggers;
  const input = framed('{"seq": 1, "type": "request", "command": "initialize"}');
  const answer = (PATH) => {
    const script = packed(join('extension', program));
    const output = execFileSync(runtime, ['-c', script], { input, env: { PATH, HOME: folder }, encoding: 'utf8' });
    const body = output.split('\r\n\r\n')[1];
    assert.equal(output, framed(body));
    return JSON.parse(body);
  };
  has(answer(dirname(wavebreak)), { request_seq: 1, success: true });
  assert.match(answer(folder).message, /not installed/);
  const manual = readFileSync('../docs/editors.md', 'utf8');
  await editor.ask('initialize', { adapterID: 'wavebreak' });
  for (const [request, { properties }] of Object.entries(configurationAttributes)) {
    for (const name of Object.keys(properties)) {
      assert.ok(manual.includes(`\`${name}\``), name);
      // An unknown attribute would be passed over.
      await assert.rejects(editor.ask(request, { [name]: [[]] }), /Bad arguments|id of a process/, name);
    }
  }
});
