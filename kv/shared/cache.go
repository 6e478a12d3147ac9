package shared

// cache holds the values that some keys have at the node's head. Store.mu guards it.
type cache struct {
	items           map[string]item
	bytes, maxBytes int64
}

// item has been a key's value since a commit. A nil value means absent.
type item struct {
	value []byte
	since uint64
}

func (c *cache) remove(key string) {
	if old, found := c.items[key]; found {
		c.bytes -= int64(len(key) + len(old.value) + overheadBytes)
		delete(c.items, key)
	}
}

// put evicts at random, which is the order of a map.
func (c *cache) put(key string, it item) {
	c.remove(key)
	size := int64(len(key) + len(it.value) + overheadBytes)
	if size > c.maxBytes/8 {
		return
	}
	for victim := range c.items {
		if c.bytes+size <= c.maxBytes {
			break
		}
		c.remove(victim)
	}
	if c.items == nil {
		c.items = map[string]item{}
	}
	c.items[key], c.bytes = it, c.bytes+size
}

func (c *cache) apply(commit *commit) {
	if len(commit.Clears) > 0 {
		for key := range c.items {
			if commit.Clears.contain([]byte(key)) {
				c.remove(key)
			}
		}
	}
	for _, w := range commit.Writes {
		if _, found := c.items[string(w.Key)]; found {
			c.put(string(w.Key), item{w.Value, commit.Seq})
		}
	}
}
