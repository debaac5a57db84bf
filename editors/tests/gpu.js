// Kernels on the simulated GPU.
import assert from 'node:assert/strict';
import { Buffer } from 'node:buffer';
import { execFileSync } from 'node:child_process';
import process from 'node:process';
import { has, line, programs, session, values, wavebreak } from './editor.js';

const { kernels, crowd } = programs;

session('a wave has its role, a logical stack, device values and instructions', async (editor) => {
  await editor.runTo(kernels, { mark: 'kernel', condition: 'i == 10' });
  const { name } = (await editor.threads()).find((it) => it.id === editor.threadId);
  const number = await editor.value('$_omp_thread_num');
  assert.match(name, new RegExp(`AMDGPU Wave [\\d:]+ \\(0,0,0\\)/\\d, team 0, OpenMP thread ${number} of 4$`));
  const labels = editor.frames.filter((it) => it.presentationHint === 'label').map((it) => it.name);
  assert.match(labels.join('|'), /^parallel region.*\|target region, launched by thread 1$/);
  assert.deepEqual(Object.keys(await editor.scopes()), ['Locals', 'OpenMP', 'Lanes', 'Registers']);
  const inMain = await editor.scopes(editor.frames.at(-1).id);
  has(values(await editor.children(inMain['Locals (on the host)'])), { argc: '1' });

  const { scaled } = await editor.scope('Locals');
  assert.equal(scaled.value, '5');
  const { data } = await editor.ask('readMemory', { memoryReference: scaled.memoryReference, count: 8 });
  assert.equal(Buffer.from(data, 'base64').readDoubleLE(), 5);
  await editor.ask('setVariable', { variablesReference: (await editor.scopes()).Locals.variablesReference, name: 'scaled', value: '105' });
  const registers = await editor.scope('Registers');
  has((await editor.children(registers['vector registers'])).v0, { indexedVariables: 64 });

  const memoryReference = editor.frames[0].instructionPointerReference;
  const { instructions } = await editor.ask('disassemble', { memoryReference, instructionOffset: -20, instructionCount: 23 });
  assert.ok(instructions.every((it) => /^(s|v|flat|global)_/.test(it.instruction)), JSON.stringify(instructions));
  await editor.breakAt(kernels);
  await editor.go('stepIn', { granularity: 'instruction' });
  assert.equal(BigInt(editor.frames[0].instructionPointerReference), BigInt(instructions[21].address));
  has(await editor.go('stepIn'), { name: 'weigh' });
  await editor.ask('setInstructionBreakpoints', { breakpoints: [{ instructionReference: memoryReference }] });
  has(await editor.go('continue'), { reason: 'instruction breakpoint', line: line(kernels, 'kernel') });
  await editor.ask('setInstructionBreakpoints', { breakpoints: [] });
  await editor.ask('continue', { threadId: editor.threadId });
  assert.equal(await editor.exitCode(), 0);
  let sum = 1000;
  for (let i = 0; i < 64; i++) sum += 0.5 * i * i + 1;
  assert.equal(editor.output('stdout'), `hello from the kernel\nsum ${sum} on the GPU\n`);
});

session("a data breakpoint sees a wave's store", async (editor) => {
  await editor.runTo(kernels, { mark: 'kernel', condition: 'i == 8' });
  await editor.breakAt(kernels);
  const { dataId } = await editor.ask('dataBreakpointInfo', { name: 'values[12]', frameId: editor.frameId });
  await editor.ask('setDataBreakpoints', { breakpoints: [{ dataId }] });
  has(await editor.go('continue'), { reason: 'data breakpoint', line: line(kernels, 'kernel') });
  assert.equal(await editor.value('values[12]'), String(0.5 * 12 * 12 + 1));
});

session('a core file has the waves', async (editor, folder) => {
  execFileSync(wavebreak, ['-batch', '-nx', '-ex', 'break weigh if weight == 41', '-ex', 'run', '-ex', 'gcore dump', kernels.path], { cwd: folder });
  await editor.open('attach', { program: kernels.path, core: `${folder}/dump` });
  has(await editor.go('configurationDone'), { name: 'weigh' });
  assert.match((await editor.threads()).find((it) => it.id === editor.threadId).name, /AMDGPU Wave/);
  assert.equal(await editor.value('value'), '20.5');
});

session('a GPU fault is an exception with its finding', async (editor) => {
  await editor.open('launch', { program: kernels.path, args: ['unmapped'] });
  has(await editor.go('configurationDone'), { reason: 'exception', text: 'unmapped-access' });
  const { description, details } = await editor.ask('exceptionInfo', { threadId: editor.threadId });
  // Only the simulator knows the address.
  const address = editor.output('stdout').match(/last is at (0x\w+)/)[1];
  assert.equal(description.includes(address), (process.env.WAVEBREAK_GPU ?? 'sim') === 'sim', description);
  assert.ok(details.stackTrace.includes(`kernels.c:${line(kernels, 'unmapped')}`));
});

session("a check's finding is an exception too", async (editor) => {
  await editor.open('launch', { program: crowd.path, args: ['racy'], gpu: 'sim', initCommands: ['set check on'] });
  has(await editor.go('configurationDone'), { reason: 'exception', text: 'data-race', line: line(crowd, 'odd') });
  await editor.command('quit');
  await editor.event('terminated');
});

session('an endless kernel takes a new breakpoint, and a pause', async (editor) => {
  await editor.runTo(kernels, 'endless', { args: ['endless'] });
  await editor.breakAt(kernels);
  // The line's first instructions come before its loop.
  await editor.command('stepi 30');
  await editor.stopped();
  await editor.ask('continue', { threadId: editor.threadId });
  has(await editor.go('pause'), { reason: 'pause', line: line(kernels, 'endless') });
  const instructionReference = editor.frames[0].instructionPointerReference;
  await editor.ask('continue', { threadId: editor.threadId });
  await editor.ask('setInstructionBreakpoints', { breakpoints: [{ instructionReference }] });
  has(await editor.stopped(), { reason: 'instruction breakpoint' });
});

session('launch chooses the GPU', async (editor) => {
  await editor.runTo(kernels, 'kernel', { gpu: 'sim', gpuCount: 2 });
  assert.equal((await editor.command('info agents')).match(/AMDGPU Agent/g).length, 2);
  await editor.go('restart', { arguments: { program: kernels.path, gpu: 'off' } });
  assert.ok(!(await editor.threads()).some((it) => it.name.includes('AMDGPU')));
});

session('thousands of waves make a short list, and each lane has its own values', async (editor) => {
  await editor.runTo(crowd, 'odd');
  const all = (await editor.command('info threads')).match(/AMDGPU Wave/g).length;
  assert.ok(all > 2000, all);
  const threads = await editor.threads();
  assert.equal(threads.filter((it) => it.name.includes('AMDGPU Wave')).length, 32);
  assert.equal(threads.at(-1).name, `… and ${all - 32} more waves`);
  assert.ok(editor.messages.filter((it) => it.event === 'thread').length < 40);
  await editor.command('thread 2000');
  has(await editor.stopped(), { threadId: 2000 });
  assert.ok((await editor.threads()).some((it) => it.id === 2000));

  await editor.breakAt(crowd, { mark: 'odd', condition: 'i == 65' });
  await editor.go('restart');
  const { Lanes } = await editor.scopes();
  const lanes = await editor.children(Lanes);
  assert.match(lanes['lane 2'].value, /^inactive/);
  has(values(await editor.children(lanes['lane 7'])), { i: '71' });
  assert.equal(await editor.value('i'), '65');
  await editor.ask('setVariable', { variablesReference: Lanes.variablesReference, name: 'current lane', value: '9' });
  assert.equal(await editor.value('i'), '73');
});
