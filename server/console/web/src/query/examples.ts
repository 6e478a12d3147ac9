export const examples = [
  {
    title: 'Create sample data',
    text: `INSERT INTO person [
  { id: 'ada', name: 'Ada', born: d'1815-12-10', languages: ['en', 'fr'] },
  { id: 'charles', name: 'Charles', born: d'1791-12-26', languages: ['en'] },
  { id: 'mary', name: 'Mary', born: d'1780-12-26', languages: ['en', 'it'] },
];
RELATE person:mary->knows->[person:ada, person:charles] SET since = 1833;
RELATE person:ada->knows->person:charles SET since = 1833;
SELECT * FROM person;`,
  },
  { title: 'Draw a graph', text: 'SELECT * FROM knows FETCH in, out;' },
  { title: 'Watch for changes', text: 'LIVE SELECT * FROM person;' },
];
