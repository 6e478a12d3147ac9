DEFINE ACCESS member ON DATABASE TYPE RECORD SIGNIN (user:ann);
DEFINE TABLE cart PERMISSIONS FULL;
DEFINE FIELD lines.*.price ON cart PERMISSIONS FOR update NONE;
DEFINE FIELD wishes ON cart TYPE option<array<object>>;
DEFINE FIELD wishes.*.rank ON cart TYPE int PERMISSIONS FOR update WHERE $before < 5;
DEFINE FIELD gift ON cart TYPE option<object>;
DEFINE FIELD gift.note ON cart TYPE string PERMISSIONS FOR update WHERE $auth != NONE;
CREATE cart:1 SET lines = [{ price: 1 }, { price: 2 }, { free: true }], wishes = [{ rank: 9 }, { rank: 1 }], gift = { note: 'hi' };
--! signin { ns: 'test', db: 'test', ac: 'member' }

-- A guarded field does not go with its element, or with its list.
UPDATE cart:1 SET lines = [{ price: 1 }];
--> error: may not remove the field `lines.*.price`
UPDATE cart:1 UNSET lines;
--> error: may not remove the field `lines.*.price`
UPDATE cart:1 SET lines = 'none';
--> error: may not remove the field `lines.*.price`
UPDATE cart:1 SET wishes = [];
--> error: may not remove the field `wishes.*.rank`

-- What holds no guarded field may go, and so may what the caller may change.
UPDATE ONLY cart:1 SET lines = lines[..2], wishes = wishes[..1], gift = NONE;
--> { id: cart:1, lines: [{ price: 1 }, { price: 2 }], wishes: [{ rank: 9 }] }
