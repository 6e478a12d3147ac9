package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/varodb/varo/sdk"
)

type Account struct {
	ID      sdk.RecordID `json:"id"`
	Owner   string       `json:"owner"`
	Balance int          `json:"balance"`
}

func Example() {
	ctx := context.Background()
	db, err := sdk.Connect(ctx, endpoint, sdk.Options{ // Such as ws://127.0.0.1:8000.
		Credentials: sdk.Credentials{Username: "root", Password: "secret"},
		Namespace:   "example", Database: "bank",
	})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	if _, err := sdk.Upsert[Account](ctx, db, sdk.ID("account", "ann"), Account{Owner: "Ann", Balance: 100}); err != nil {
		log.Fatal(err)
	}
	rich, err := sdk.Query[[]Account](ctx, db, "SELECT * FROM account WHERE balance >= $least", sdk.Vars{"least": 50})
	fmt.Println(rich, err)

	_, err = sdk.Get[Account](ctx, db, sdk.ID("account", "nobody"))
	fmt.Println(errors.Is(err, sdk.ErrNotFound))
	// Output:
	// [{account:ann Ann 100}] <nil>
	// true
}

// openBank connects to a database with two accounts.
func openBank(ctx context.Context, database string) *sdk.Client {
	db := must(sdk.Connect(ctx, endpoint, sdk.Options{Token: rootToken, Namespace: "example", Database: database}))
	must(db.Query(ctx, "UPSERT account:ann SET balance = 100; UPSERT account:bo SET balance = 0", nil))
	return db
}

func ExampleClient_Transact() {
	ctx := context.Background()
	db := openBank(ctx, "transfers")
	defer db.Close()

	from, to := sdk.ID("account", "ann"), sdk.ID("account", "bo")
	err := db.Transact(ctx, func(tx *sdk.Tx) error {
		payer, err := sdk.Get[Account](ctx, tx, from)
		if err != nil {
			return err
		}
		if payer.Balance < 30 {
			return errors.New("not enough money")
		}
		_, err = tx.Query(ctx, "UPDATE $from SET balance -= 30; UPDATE $to SET balance += 30", sdk.Vars{"from": from, "to": to})
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(sdk.Query[[]int](ctx, db, "SELECT VALUE balance FROM account", nil))
	// Output: [70 30] <nil>
}

func ExampleLive() {
	ctx := context.Background()
	db := openBank(ctx, "alerts")
	defer db.Close()

	overdrawn, err := sdk.Live[Account](ctx, db, "LIVE SELECT * FROM account WHERE balance < 0", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer overdrawn.Close()
	if _, err := db.Query(ctx, "UPDATE account SET balance -= 5", nil); err != nil {
		log.Fatal(err)
	}

	for change, err := range overdrawn.All(ctx) {
		if errors.Is(err, sdk.ErrMissedChanges) {
			continue // Read the table again here.
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(change.Action, change.Record, change.Value.Balance)
		break
	}
	// Output: UPDATE account:bo -5
}
