import assert from 'node:assert/strict';
import { test } from 'node:test';
import { button, checkAccessible, column, eventually, follow, input, open, run } from './harness.js';

/** @typedef {import('./harness.js').Page} Page */

async function submit(/** @type {Page} */ page, name = 'Save') {
  await button(page, name).click();
  await eventually(() => page.getByRole('dialog').allInnerTexts(), []);
}

test('the table browser', async (t) => {
  const html = '<img src=x onerror=alert(1)><script>alert(2)</script>';
  const table = 'a`; REMOVE TABLE item; <b>';
  const field = "it's `x` = 1, <i>\\";
  const name = (/** @type {string} */ text) => `\`${text.replace(/[`\\]/g, '\\$&')}\``;
  const everyType = `{
    float: 1f, tiny: 1e-30f, huge: 1e300f, infinite: -Infinity, int: 9007199254740993, decimal: 1.10dec, bool: true, null: NULL,
    text: 'a:1', lines: 'one\\r\\n\\u{0}"two\\'', date: d'1969-12-31T23:59:59.000000001Z', far: d'+262000-01-01T00:00:00Z', duration: 1y2w3h4ns,
    uuid: u'0190d9df-ac1b-7000-8000-000000000001', links: [a:1, a:\`1\`, a:1e3, a:[1f, 'x'], a:{ b: 1 }, \`select\`:\`x y\`, a:1..3], bytes: b'00FF',
    sets: [{1, 2}, {1,}, {,}], ranges: [1..=2, 1>.., ..], point: (1.5, 2f), file: f'bucket:/a.txt',
    line: { type: 'LineString', coordinates: [[0, 0], [1, 1]] }, nested: { 'odd key': [NONE], '__proto__': {} }
  }`;
  const { page, sql } = await open(t, `
    FOR $n IN 1..=120 { CREATE type::record('item', $n) SET rank = 1000 - $n, title = 'Item ' + <string> $n };
    INSERT INTO ${name(table)} { id: '${html}', name: '${html}', ${JSON.stringify(field)}: 'before' };
    CREATE typed:1 CONTENT ${everyType};
    UPDATE typed:1 SET whole = [${everyType}];
    DEFINE TABLE likes TYPE RELATION SCHEMAFULL; DEFINE FIELD stars ON likes TYPE option<int> ASSERT $value < 6;`);

  await t.test('pages, sorts and filters', async () => {
    const ends = async () => column(page, 1)().then((ids) => [ids[0], ids.at(-1)]);
    await follow(page, 'item');
    await eventually(ends, ['item:1', 'item:50']);
    await page.getByText('1–50 of 120').waitFor();
    await button(page, 'Next page').click();
    await eventually(ends, ['item:51', 'item:100']);
    await button(page, 'rank').click();
    await eventually(ends, ['item:120', 'item:71']);

    await input(page, 'Value').fill('ITEM 11');
    await page.keyboard.press('Enter');
    await page.getByText('11 matching records').waitFor();
    await input(page, 'Value').fill("'); DELETE item; --");
    await page.keyboard.press('Enter');
    await page.getByText('No record matches').waitFor();
    await input(page, 'Field').selectOption({ label: 'rank' });
    await input(page, 'Operator').selectOption('>');
    await input(page, 'Value').fill('997.5');
    await button(page, 'Filter').click();
    await eventually(column(page, 1), ['item:2', 'item:1']);
    await checkAccessible(page);
  });

  await t.test('follows changes', async () => {
    await sql("DELETE item:1; UPDATE item:2 SET title = 'Changed'; CREATE item:0 SET rank = 5000, title = 'New'");
    await eventually(column(page, 2), ['Changed', 'New']);
    await button(page, 'Live').click();
    await eventually(() => sql('(INFO FOR TABLE item).lives'), {});
  });

  await t.test('keeps HTML and SurrealQL in names and records as text', async () => {
    const markup = page.locator('main :is(img[src], script, b, i)');
    await follow(page, table);
    await eventually(column(page, 2), [html]);
    await button(page, field).click();
    await page.getByRole('button', { name: /^Open / }).press('Enter');
    await input(page, field).fill(`'; ${html}`);
    assert.equal(await markup.count(), 0);
    await submit(page);
    assert.deepEqual(await sql(`SELECT VALUE ${name(field)} FROM ${name(table)}`), [`'; ${html}`]);

    await follow(page, 'Query');
    await run(page, `SELECT * FROM ${name(table)}`);
    for (const format of ['Table', 'SurrealQL', 'JSON', 'Graph']) {
      await button(page, format).click();
      await input(page, 'Results').getByText('<img src=x').first().waitFor();
      assert.equal(await markup.count(), 0);
    }
  });

  await t.test('keeps types, and leaves alone what was not edited', async () => {
    await follow(page, 'typed');
    await button(page, 'Open typed:1').click();
    await checkAccessible(page);
    await sql('UPDATE typed:1 SET bool = false');
    const edits = { float: '2', int: '9007199254740995', decimal: '2.50', text: '2020-01-01T00:00:00Z', duration: '90m', date: '2000-01-01T00:00:00.5Z' };
    for (const [key, text] of Object.entries(edits)) await input(page, key).fill(text);
    await input(page, 'whole').fill(`${await input(page, 'whole').inputValue()} `);
    await button(page, 'Remove bytes').click();
    await submit(page);
    const edited = `{ float: 2f, int: 9007199254740995, decimal: 2.50dec, text: '2020-01-01T00:00:00Z', duration: 1h30m,
      date: d'2000-01-01T00:00:00.5Z', bool: false, whole: [${everyType}], id: typed:1 }`;
    assert.equal(await sql('<string> typed:1.*'), await sql(`<string> object::remove(object::extend(${everyType}, ${edited}), 'bytes')`));
  });

  await t.test('creates and deletes, and keeps a refused form open', async () => {
    await follow(page, 'likes');
    await button(page, 'New record').click();
    for (const [key, text] of Object.entries({ id: 'first', in: 'item:2', out: 'item:3', stars: '9' })) await input(page, key).fill(text);
    await button(page, 'Create').click();
    assert.match(await page.getByRole('dialog').getByRole('alert').innerText(), /stars/);
    await input(page, 'stars').fill('2.5');
    await button(page, 'Create').click();
    await page.getByRole('dialog').getByRole('alert').getByText('2.5').waitFor();
    await input(page, 'stars').fill('5');
    await submit(page, 'Create');
    assert.deepEqual(await sql('item:2->likes.stars'), [5]);
    await button(page, 'Open likes:first').click();
    await button(page, 'Delete').dblclick();
    await submit(page, 'Delete for good?');
    await page.getByText('No records yet').waitFor();
  });
});
