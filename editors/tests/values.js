// Variables, expressions and memory.
import assert from 'node:assert/strict';
import { Buffer } from 'node:buffer';
import { has, programs, session, values } from './editor.js';

const { cpp, fortran } = programs;

/** Each name that is offered for a value must mean that value. */
async function checkNames(editor, parent, depth) {
  let count = 0;
  for (const child of Object.values(await editor.children(parent, { count: 20 }))) {
    if (child.evaluateName) {
      assert.equal(await editor.value(child.evaluateName), child.value, child.evaluateName);
      count += 1;
    }
    if (child.variablesReference && depth > 0) count += await checkNames(editor, child, depth - 1);
  }
  return count;
}

session('arrays come in pages, and containers as their elements', async (editor) => {
  await editor.runTo(cpp, 'shown', { args: ['values'] });
  const locals = await editor.scope('Locals');
  has(locals.big, { indexedVariables: 2_000_000 });
  assert.ok(locals.big.value.length < 300);
  const last = await editor.children(locals.big, { filter: 'indexed', start: 1_999_998, count: 100 });
  assert.deepEqual(values(last), { '[1999998]': '0', '[1999999]': '42' });
  assert.deepEqual(await editor.children(locals.big, { filter: 'named' }), {});
  const unpaged = await editor.children(locals.big);
  assert.equal(Object.keys(unpaged).length, 1001);
  assert.equal(Object.keys(await editor.children(unpaged['…']))[0], '[1000]');

  assert.deepEqual(values(await editor.children(locals.ages)), { '["ada"]': '36', '["alan"]': '41' });
  assert.deepEqual(values(await editor.children(locals.chain)), { '[0]': '7', '[1]': '8' });
  assert.deepEqual(values(await editor.children(locals.pointer)), { x: '1', y: '2' });
  has(locals.nothing, { value: '0x0', variablesReference: 0 });
  has(locals.text, { value: '"héllo"', variablesReference: 0 });
  has(values(await editor.children((await editor.children(locals.shape))['[Circle]'])), { radius: '2.5' });
  has(values(locals), { depth: '2', 'depth (hidden)': '1' });
  assert.ok((await checkNames(editor, (await editor.scopes()).Locals, 2)) > 40);
});

session('values are set, but not by a hover', async (editor) => {
  await editor.runTo(cpp, 'shown', { args: ['values'] });
  for (const expression of ['origin.x = 9', 'origin.x++', 'square(2)', '$own = 1', '$rax = 0']) {
    await assert.rejects(editor.evaluate(expression, 'hover'), /would assign or call/, expression);
  }
  has(await editor.evaluate('origin.x + big.size()', 'hover'), { result: '2000001' });
  assert.equal(await editor.value('square(12)'), '144');
  await assert.rejects(editor.evaluate('nothing->x'), /Cannot access memory/);

  const { ages, pointer } = await editor.scope('Locals');
  const change = { variablesReference: ages.variablesReference, name: '["ada"]', value: 'depth * 100', format: { hex: true } };
  has(await editor.ask('setVariable', change), { value: '0xc8' });
  await editor.event('invalidated');
  has(await editor.ask('setExpression', { expression: 'pointer->x', value: '5', frameId: editor.frameId }), { value: '5' });
  const { memoryReference } = pointer;
  await editor.ask('writeMemory', { memoryReference, offset: 4, data: Buffer.from([6, 1]).toString('base64') });
  const { data } = await editor.ask('readMemory', { memoryReference, count: 8 });
  assert.deepEqual([...Buffer.from(data, 'base64')], [5, 0, 0, 0, 6, 1, 0, 0]);
  const top = (await editor.command('info proc mappings')).match(/0x\w+ +(0x\w+).*\[stack\]/)[1];
  const edge = await editor.ask('readMemory', { memoryReference: top, offset: -3, count: 100 });
  assert.deepEqual([Buffer.from(edge.data, 'base64').length, edge.unreadableBytes], [3, 97]);

  const registers = await editor.scope('Registers');
  assert.ok(registers.rip.value.startsWith(editor.frames[0].instructionPointerReference));
  assert.ok('mxcsr' in (await editor.children(registers['vector registers'])));
  await editor.ask('continue', { threadId: 1 });
  await editor.exitCode();
  assert.equal(editor.output('stdout'), '200 5 262\n');
});

session('memory is read and written up to a hole', async (editor) => {
  await editor.runTo(cpp, 'holes', { args: ['holes'] });
  const { memoryReference } = await editor.evaluate('pages');
  has(await editor.ask('readMemory', { memoryReference, offset: 4093, count: 10_000 }), { data: 'AAAA', unreadableBytes: 8192 });
  const change = { memoryReference, offset: 4094, data: Buffer.from([1, 2, 3]).toString('base64') };
  await assert.rejects(editor.ask('writeMemory', change), /Cannot access memory/);
  assert.equal(await editor.value('pages[4095] + 0'), '0');
  assert.deepEqual(await editor.ask('writeMemory', { ...change, allowPartial: true }), { offset: 4094, bytesWritten: 2 });
  await editor.ask('continue', { threadId: 1 });
  assert.equal(await editor.exitCode(), 19);
});

session('without a frame, a name is global', async (editor) => {
  await editor.runTo(cpp, 'holes', { args: ['holes'] });
  await editor.ask('setExpression', { expression: 'turns', value: '26' });
  assert.equal(await editor.value('turns'), '17');
  has(await editor.ask('evaluate', { expression: 'turns' }), { result: '26', type: 'volatile int' });
  has(await editor.ask('evaluate', { expression: 'turns', context: 'clipboard', format: { hex: true } }), { result: '0x1a' });
  has(await editor.ask('evaluate', { expression: '*pages + 0' }), { result: '0' });
});

session("Fortran's arrays have their own bounds and order", async (editor) => {
  await editor.runTo(fortran, 'shown');
  const locals = await editor.scope('Locals');
  const columns = await editor.children(locals.grid);
  assert.deepEqual(Object.keys(columns), ['(:,5)', '(:,6)']);
  assert.deepEqual(values(await editor.children(columns['(:,6)'])), { '(-1,6)': '4', '(0,6)': '5', '(1,6)': '6' });
  assert.deepEqual(values(await editor.children(locals.odd)), { '(1)': '4', '(2)': '6' });
  has(locals.unset, { value: '<not allocated>', variablesReference: 0 });
  assert.ok((await checkNames(editor, (await editor.scopes()).Locals, 3)) > 15);
  await editor.ask('setVariable', { variablesReference: columns['(:,6)'].variablesReference, name: '(0,6)', value: '50' });
  await editor.ask('continue', { threadId: 1 });
  await editor.exitCode();
  assert.equal(editor.output('stdout'), '66 10 ion\n');
});
