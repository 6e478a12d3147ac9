package view

import (
	"errors"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/value"
)

// Contributions passes visit what each source row gives to the view, in the form
// that Restore takes. They are all that is left of the rows of a DROP table.
func (g Groups) Contributions(tx kv.Txn, visit func(value.Value) error) error {
	prefix := g.key(sectionRows)
	return kv.Each(tx, kv.Prefix(prefix), func(entry kv.Entry) error {
		c, err := decodeContribution(entry.Value)
		if err != nil {
			return err
		}
		return visit(value.Object(value.Fields{
			{Name: "args", Value: value.Array(c.Args)}, {Name: "group", Value: value.Array(c.Key)}, {Name: "source", Value: value.Bytes(entry.Key[len(prefix):])},
		}))
	})
}

// Restore is Move for one of the objects that Contributions gave.
func (g Groups) Restore(tx kv.Txn, keyCount int, exported value.Value) ([]Group, error) {
	args, key, source := exported.Get("args"), exported.Get("group"), exported.Get("source")
	if !args.IsList() || args.Len() != len(g.Funcs) || !key.IsList() || key.Len() != keyCount || source.Kind() != value.KindBytes || source.Len() > maxSourcePart {
		return nil, errors.New("the row is neither a group of the view nor what a record gave to one")
	}
	return g.move(tx, source.Bytes(), &Contribution{Key: key.Items(), Args: args.Items()})
}
