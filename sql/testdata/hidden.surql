-- A caller who may update a row learns nothing of its hidden fields by trying.
DEFINE ACCESS member ON DB TYPE RECORD SIGNIN user:a;
CREATE user:a;
DEFINE TABLE doc PERMISSIONS FULL;
DEFINE FIELD secret ON doc PERMISSIONS NONE;
DEFINE FIELD parts.*.secret ON doc PERMISSIONS NONE;
DEFINE FIELD pins ON doc TYPE array<int> PERMISSIONS FOR select NONE;
DEFINE FIELD card ON doc ASSERT $value.limit < 10;
DEFINE FIELD card.number ON doc PERMISSIONS NONE;
DEFINE FIELD salted ON doc VALUE IF $value { secret + $value };
DEFINE FIELD rights.* ON doc PERMISSIONS FOR select FULL FOR create, update NONE;
DEFINE FIELD title ON doc TYPE string;
CREATE doc:1 SET secret = 's', parts = [{secret: 's'}], pins = [7], card = {number: 7, limit: 1},
  rights = {banned: true}, title = 't', tags = [1, 2];
--! signin {ns: 'test', db: 'test', ac: 'member'}
UPDATE doc:1 SET secret += 1;
--> error: data that you may not see
UPDATE doc:1 SET salted = 1;
--> error: data that you may not see
UPDATE doc:1 SET parts[WHERE { THROW secret }].seen = true;
--> error: needs permission to select all of it
UPDATE doc:1 UNSET pins[WHERE $this = 7];
--> error: needs permission to select all of it
UPDATE doc:1 SET pins += 'x';
--> error: it must stay of type `array<int>`
UPDATE doc:1 SET card.limit = 11;
--> error: the value for the field `card`
UPDATE ONLY doc:1 SET seen[secret] = true RETURN VALUE seen;
--> NONE

-- What is not hidden works, and fails, as usual.
UPDATE doc:1 SET title = 5;
--> error: but found `5`
UPDATE ONLY doc:1 SET tags[WHERE $this > 1] = 0, pins += 8 RETURN VALUE tags;
--> [1, 0]

-- A field under * cannot be removed without permission either.
UPDATE doc:1 UNSET rights.banned; UPDATE doc:1 SET rights = {admin: true}; UPDATE doc:1 UNSET rights;
doc:1.rights;
--> { banned: true }
