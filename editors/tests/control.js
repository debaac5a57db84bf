// Breakpoints, stepping, threads and the console, on the CPU.
import assert from 'node:assert/strict';
import { copyFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { has, line, programs, session, values } from './editor.js';

const { cpp, loader, plugin } = programs;

session("the client library's own scenario passes", async (editor) => {
  editor.defaultTimeout = 60_000;
  await editor.hitBreakpoint({ program: cpp.path }, { path: cpp.source, line: line(cpp, 'loop') });
});

session('conditions, hit counts and log messages', async (editor) => {
  await editor.open('launch', { program: cpp.path });
  const log = { mark: 'square', logMessage: '"{n}" squared is {n * n}, 100% {origin}', hitCondition: '%4' };
  const set = await editor.breakAt(cpp, { mark: 'loop', condition: 'i % 2 == 1', hitCondition: '==2' }, log,
    { mark: 'done', condition: 'nonesuch' }, { mark: 'done', hitCondition: 'often' });
  assert.deepEqual(set.map((it) => it.verified), [true, true, false, false]);
  assert.match(set[2].message, /No symbol "nonesuch"/);
  assert.match(set[3].message, /not a hit count/);
  has(await editor.go('configurationDone'), { reason: 'breakpoint', hitBreakpointIds: [set[0].id] });
  assert.equal(await editor.value('i'), '3');
  const again = await editor.breakAt(cpp, log, { mark: 'loop', condition: 'i % 2 == 1', hitCondition: '==2' });
  assert.deepEqual(again.map((it) => it.id), [set[1].id, set[0].id]);
  await editor.ask('continue', { threadId: 1 });
  assert.equal(await editor.exitCode(), 0);
  assert.deepEqual(editor.output('console').split('\n').filter((it) => it.includes('squared')),
    ['"3" squared is 9, 100% {x = 1, y = 2}', '"7" squared is 49, 100% {x = 1, y = 2}']);
});

session('steps by line and by instruction, and function and instruction breakpoints', async (editor) => {
  await editor.runTo(cpp, { mark: 'loop', condition: 'i == 3' });
  await editor.breakAt(cpp);
  has(await editor.go('stepIn'), { reason: 'step', name: 'square', line: line(cpp, 'square') });
  const memoryReference = editor.frames[0].instructionPointerReference;
  const around = { memoryReference, instructionOffset: -200, instructionCount: 202 };
  const { instructions } = await editor.ask('disassemble', around);
  assert.equal(instructions.length, 202);
  const addresses = instructions.map((it) => BigInt(it.address));
  assert.deepEqual([...addresses].sort((a, b) => Number(a - b)), addresses);
  has(instructions[200], { line: line(cpp, 'square') });
  assert.equal(addresses[200], BigInt(memoryReference));
  assert.match(instructions.find((it) => it.symbol?.startsWith('square')).instruction, /^push +%rbp/);
  await editor.go('next', { granularity: 'instruction' });
  assert.equal(BigInt(editor.frames[0].instructionPointerReference), addresses[201]);
  has(await editor.go('stepOut'), { reason: 'step', line: line(cpp, 'loop') });
  has(values(await editor.scope('Locals')), { '(returned)': '9' });

  const named = await editor.ask('setFunctionBreakpoints', { breakpoints: [{ name: 'square', condition: 'n == 5' }] });
  has(named.breakpoints[0], { verified: true, line: line(cpp, 'square') });
  has(await editor.go('continue'), { reason: 'function breakpoint' });
  const offset = Number(addresses[201] - addresses[200]);
  await editor.ask('setInstructionBreakpoints', { breakpoints: [{ instructionReference: memoryReference, offset }] });
  has(await editor.go('continue'), { reason: 'instruction breakpoint' });
  assert.equal(BigInt(editor.frames[0].instructionPointerReference), addresses[201]);
  assert.equal(await editor.value('n'), '5');
});

session('a data breakpoint stops at each change', async (editor) => {
  await editor.runTo(cpp, { mark: 'loop', condition: 'i == 2' });
  const { variablesReference } = (await editor.scopes()).Locals;
  const { dataId } = await editor.ask('dataBreakpointInfo', { variablesReference, name: 'total' });
  await editor.ask('setDataBreakpoints', { breakpoints: [{ dataId, accessType: 'write' }] });
  for (const total of ['5', '14']) {
    has(await editor.go('continue'), { reason: 'data breakpoint' });
    assert.equal(await editor.value('total'), total);
  }
  has(await editor.ask('dataBreakpointInfo', { name: '1 + 1' }), { dataId: null });
  const { memoryReference } = await editor.evaluate('origin.y');
  const range = await editor.ask('dataBreakpointInfo', { name: memoryReference, asAddress: true, bytes: 4 });
  await editor.ask('setDataBreakpoints', { breakpoints: [{ dataId: range.dataId }] });
  has(await editor.go('continue'), { reason: 'data breakpoint', line: line(cpp, 'done') });
});

session('a pending breakpoint is announced when its library is loaded', async (editor) => {
  await editor.open('launch', { program: loader.path, args: [plugin.path] });
  const [pending] = await editor.breakAt(plugin, { mark: 'greet', condition: 'step == 99' });
  has(pending, { verified: false, reason: 'pending' });
  await editor.ask('configurationDone');
  const { reason, breakpoint } = await editor.event('breakpoint');
  has({ reason, ...breakpoint }, { reason: 'changed', id: pending.id, verified: true, line: line(plugin, 'greet') });
});

session('sources that have moved are found both ways', async (editor, folder) => {
  const moved = { ...cpp, source: `${folder}/editor.cpp` };
  copyFileSync(cpp.source, moved.source);
  await editor.runTo(moved, 'loop', { initCommands: [`set substitute-path "${dirname(cpp.source)}" "${folder}"`] });
  assert.equal(editor.frames[0].source.path, moved.source);
});

session('breakpoints change during a step, which goes on', async (editor) => {
  await editor.runTo(cpp, 'call-spin', { args: ['spin'] });
  await editor.ask('next', { threadId: 1 });
  await editor.printed('spinning\n');
  await assert.rejects(editor.ask('stackTrace', { threadId: 1 }), /Pause it first/);
  await editor.breakAt(cpp, { mark: 'spin', condition: '(is_released = 1) == 0' });
  has(await editor.stopped(), { reason: 'step', name: 'main' });
});

session('pause ends a run, also a loop of console commands', async (editor) => {
  await editor.runTo(cpp, 'spin', { args: ['spin'] });
  await editor.breakAt(cpp);
  await editor.ask('continue', { threadId: 1 });
  has(await editor.go('pause'), { reason: 'pause', name: 'spin' });
  await editor.command('while 1\nstepi\nend');
  await editor.event('continued');
  has(await editor.go('pause'), { name: 'spin' });
  const call = assert.rejects(editor.evaluate('spin()'), /stopped while in a function/);
  await editor.go('pause');
  await call;
  assert.ok(editor.frames.some((it) => it.name === '<function called from wavebreak>'));
});

session("threads have their OpenMP roles, and a worker's stack leads to its opener", async (editor) => {
  await editor.runTo(cpp, { mark: 'member', condition: 'member == 2' }, { args: ['team'] });
  const threads = await editor.threads();
  assert.match(threads.find((it) => it.id === editor.threadId).name, /: OpenMP thread 2 of 3$/);
  assert.deepEqual(threads.map((it) => it.name.match(/thread (\d) of 3/)[1]).sort(), ['0', '1', '2']);
  const [, label, opener] = editor.frames;
  has(label, { presentationHint: 'label', name: 'parallel region, thread 2 of 3, opened by thread 1' });
  has(values(await editor.children((await editor.scopes(opener.id)).Locals)), { size: '3' });
  const page = await editor.ask('stackTrace', { threadId: editor.threadId, startFrame: 1, levels: 2 });
  assert.deepEqual(page, { stackFrames: [label, opener] });
  const named = async (format) =>
    (await editor.ask('stackTrace', { threadId: editor.threadId, startFrame: 2, levels: 1, format })).stackFrames[0].name;
  assert.equal(await named({ parameters: true, parameterValues: false }), 'team(size)');
  assert.equal(await named({ parameters: true, parameterNames: false, hex: true }), 'team(0x3)');
  assert.equal(await named({ parameters: true, parameterTypes: true, line: true, module: true }),
    `${basename(cpp.path)}!team(int size=3) line ${opener.line}`);
  const openmp = await editor.scope('OpenMP');
  has(values(openmp), { thread_num: await editor.value('member'), num_threads: '3', level: '1', state: 'working' });
  has(values(await editor.children(openmp['control variables'])), { 'team-size-var': '3' });
  assert.match((await editor.children(openmp.tasks)).current.value, /^implicit task of level 1/);

  assert.match(await editor.command('thread 1'), /Switching to thread 1/);
  has(await editor.stopped(), { threadId: 1 });
});

session('filters catch events, and a crash is explained', async (editor) => {
  await editor.open('launch', { program: cpp.path, args: ['crash'] });
  assert.ok(editor.capabilities.exceptionBreakpointFilters.some((it) => it.filter === 'omp parallel begin'));
  const { breakpoints } = await editor.ask('setExceptionBreakpoints', { filters: ['throw', 'bogus'] });
  assert.deepEqual(breakpoints.map((it) => it.verified), [true, false]);
  has(await editor.go('configurationDone'), { reason: 'exception', text: 'throw' });
  has(await editor.go('continue'), { reason: 'exception', line: line(cpp, 'crash') });
  const info = await editor.ask('exceptionInfo', { threadId: 1 });
  has(info, { exceptionId: 'signal', breakMode: 'unhandled' });
  assert.match(info.description, /^SIGSEGV.*0x0/);
  assert.match(await editor.command('why'), new RegExp(`SIGSEGV[^]*editor.cpp:${line(cpp, 'crash')} in main`));
  await editor.ask('continue', { threadId: 1 });
  assert.equal(await editor.exitCode(), 139);
});

session('console commands keep the editor in step', async (editor) => {
  await editor.runTo(cpp, { mark: 'loop', condition: 'i == 4' });
  assert.equal(await editor.command('p total'), '$1 = 14');
  assert.equal(await editor.command('total + i'), '18');
  await assert.rejects(editor.command('backtarce'), /Undefined command: "backtarce"/);
  await assert.rejects(editor.command('i + nonesuch'), /No symbol "nonesuch"/);

  assert.match(await editor.command('tbreak square'), /^Temporary breakpoint 2/);
  const added = await editor.event('breakpoint');
  has({ ...added, ...added.breakpoint, ...added.breakpoint.source }, { reason: 'new', id: 2, path: cpp.source, line: line(cpp, 'square') });
  await editor.command('commands 2\nprint n * 11\nend\ncontinue');
  await editor.event('continued');
  has(await editor.stopped(), { reason: 'breakpoint', name: 'square' });
  has(await editor.event('breakpoint'), { reason: 'removed' });
  assert.match(editor.output('console'), /\$2 = 44/);
  assert.equal(await editor.command('n'), '4');
  await editor.command('up');
  assert.equal(await editor.command('total'), '14');
  await editor.command('disable 1');
  has((await editor.event('breakpoint')).breakpoint, { id: 1, verified: false });
  await editor.command('frame 0\nreturn 1');
  has(await editor.stopped(), { name: 'count' });

  const { targets } = await editor.ask('completions', { text: 'print "😀" + tot', column: 17, frameId: editor.frameId });
  has(targets.find((it) => it.label === 'total'), { start: 14, length: 3 });
  const first = await editor.ask('completions', { text: 'to', column: 3, frameId: editor.frameId });
  assert.ok(first.targets.some((it) => it.label === 'total'));
  await editor.command('shell cat; echo from the shell');
  await editor.printed('from the shell\n');
  await editor.command('kill');
  await editor.event('terminated');
});
