package kv

// Each visits the entries of r until visit fails.
func Each(tx Txn, r Range, visit func(Entry) error) error {
	return tx.Scan(r, func(batch []Entry) (bool, error) {
		for _, entry := range batch {
			if err := visit(entry); err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

// Count returns the number of entries in r.
func Count(tx Txn, r Range) (n int, err error) {
	err = tx.Scan(r, func(batch []Entry) (bool, error) {
		n += len(batch)
		return true, nil
	})
	return n, err
}
