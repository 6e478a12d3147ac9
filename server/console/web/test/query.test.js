import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { test } from 'node:test';
import { button, checkAccessible, column, eventually, follow, input, open, password, run, signIn, start, visit } from './harness.js';

test('signing in, and picking a database', async (t) => {
  const server = await start(t);
  await server.sql(`USE NS other DB \`o'dd \\\`\`; CREATE theirs:1; USE DB plain; DEFINE USER ann ON DATABASE PASSWORD '${password}' ROLES VIEWER; CREATE hers:1`);
  const page = await visit(t, server);
  await signIn(page, 'root', 'wrong');
  assert.match(await page.getByRole('alert').innerText(), /authentication/);
  await checkAccessible(page);

  await signIn(page);
  await input(page, 'Query').waitFor();
  await page.getByRole('combobox', { name: 'Namespace' }).selectOption('other');
  await follow(page, 'theirs');
  await page.reload();
  await eventually(column(page, 1), ['theirs:1']);

  await button(page, 'Sign out').click();
  await page.reload();
  await page.getByText('User of a namespace or database').click();
  await input(page, 'Namespace').fill('other');
  await input(page, 'Database').fill('plain');
  await signIn(page, 'ann');
  await follow(page, 'hers');
  await button(page, 'Open hers:1').click();
  await button(page, 'Delete').click();
  await button(page, 'Delete for good?').click();
  assert.match(await page.getByRole('alert').innerText(), /may not delete|permissions/);
});

test('a server that is open to all needs no sign-in, and the page finds it again after a restart', async (t) => {
  const flags = ['--unauthenticated', 'memory'];
  const first = await start(t, flags);
  await first.sql('CREATE note:1');
  const page = await visit(t, first);
  await follow(page, 'note');
  await eventually(column(page, 1), ['note:1']);
  await first.stop();
  await page.getByText('The connection is lost').waitFor();
  const second = await start(t, flags, first.address);
  await second.sql('CREATE note:2');
  await page.getByText('The connection is lost').waitFor({ state: 'detached' });
  await button(page, 'Reload the schema').click();
  await eventually(column(page, 1), ['note:2']);
  await second.sql('CREATE note:3');
  await eventually(column(page, 1), ['note:2', 'note:3']);
});

test('a token that is refused leads back to the sign-in, and the query is kept', async (t) => {
  const { page } = await open(t);
  await page.evaluate(() => sessionStorage.setItem('varo.token', 'refused'));
  await run(page, 'RETURN 42', 'End');
  await page.reload();
  await page.getByText('Your session has ended').waitFor();
  await signIn(page);
  assert.equal(await input(page, 'Query').innerText(), 'RETURN 42');
});

test('the query editor', async (t) => {
  const { page, sql } = await open(t);

  await t.test('runs its examples, as a table, JSON and a graph', async () => {
    await button(page, 'Create sample data').click();
    await page.keyboard.press('ControlOrMeta+Enter');
    await eventually(column(page, 1), ['person:ada', 'person:charles', 'person:mary']);
    await checkAccessible(page);
    await button(page, 'JSON').click();
    assert.deepEqual(JSON.parse(await input(page, 'Result').innerText()), await sql('SELECT * FROM person'));
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download as JSON').click()]);
    assert.deepEqual(JSON.parse(await readFile(await download.path(), 'utf8')), await sql('SELECT * FROM person'));

    await run(page, 'SELECT * FROM knows FETCH in, out');
    await page.getByRole('columnheader', { name: 'since' }).waitFor();
    await button(page, 'Graph').click();
    await button(page, 'Ada').press('Enter');
    assert.match(await input(page, 'Chosen record').innerText(), /d'1815-12-10T00:00:00Z'/);
    assert.equal(await page.locator('.edge').count(), 3);
    await checkAccessible(page);
  });

  await t.test('completes tables and functions', async () => {
    await run(page, 'SELECT * FROM ', 'End');
    await page.keyboard.type('pers');
    await page.getByRole('option', { name: /^person/ }).click();
    await page.keyboard.type(' WHERE string::lower');
    await page.getByRole('option', { name: /^string::lowercase/ }).click();
    assert.equal(await input(page, 'Query').innerText(), 'SELECT * FROM person WHERE string::lowercase');
  });

  await t.test('shows errors in place', async () => {
    await run(page, "RETURN 1;\nSELECT '😀' FORM person");
    await eventually(() => page.locator('.cm-lintRange-error').allTextContents(), ['FORM']);
    await page.getByText('Line 2: expected FROM').waitFor();
    await run(page, "BEGIN; RETURN 1; COMMIT; THROW 'no'; RETURN 2");
    await page.getByRole('alert').getByText('An error occurred: no').waitFor();
  });

  await t.test('explains the statement at the cursor, and runs none', async () => {
    await run(page, "DELETE knows; -- ;\nDELETE person WHERE name != ';';", 'ControlOrMeta+Shift+Enter');
    await eventually(() => page.locator('.plan h2').allTextContents(), ['table scan', 'filter', 'delete']);
    await checkAccessible(page);
    await run(page, "SELECT * FROM person WHERE name = /'/; DELETE person", 'ControlOrMeta+Shift+Enter');
    await page.getByText('the one statement to explain').waitFor();
    assert.deepEqual(await sql('[count(SELECT * FROM person), count(SELECT * FROM knows)]'), [3, 3]);
  });

  await t.test('follows a live query, and stops a slow one', async () => {
    await run(page, 'LIVE SELECT * FROM person');
    await page.getByText('Waiting for changes').waitFor();
    await sql('CREATE person:new; DELETE person:new');
    await eventually(column(page, 2), ['DELETE', 'CREATE']);
    await run(page, 'SLEEP 1h');
    await button(page, 'Stop').click();
    await page.getByText('The query was stopped').waitFor();
    await eventually(() => sql('(INFO FOR TABLE person).lives'), {});
  });
});

test('the schema and the status, in both themes', async (t) => {
  const { page, sql } = await open(t, `
    DEFINE TABLE item SCHEMAFULL; DEFINE FIELD price ON item TYPE decimal ASSERT $value > 0; DEFINE INDEX by_price ON item FIELDS price UNIQUE;
    DEFINE FUNCTION fn::twice($n: int) { 2 * $n }`);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const backgrounds = new Set();
  for (const price of [1, 2]) {
    await follow(page, 'Schema');
    for (const text of ['ASSERT $value > 0', 'price UNIQUE', 'fn::twice']) await page.getByText(text).first().waitFor();
    await checkAccessible(page);
    await follow(page, 'Status');
    await sql(`CREATE item SET price = ${price}dec`);
    await page.getByRole('figure').filter({ hasText: /^Memory[\d.,]+ MiBof / }).waitFor();
    await page.getByRole('figure').filter({ hasText: /^Requests\d/ }).waitFor();
    await checkAccessible(page);
    backgrounds.add(await background());
    await button(page, 'Switch between light and dark').click();
  }
  assert.equal(backgrounds.size, 2);
});
