package password

import "testing"

func TestHashesFromSurrealDB(t *testing.T) {
	for hash, scheme := range map[string]Scheme{
		"$argon2id$v=19$m=19456,t=2,p=1$jOG0ag1p5sC+2Q/NjUZ5Ww$n9d+ZHo0/L6P5bQ6lgGhTgfYTBsRPHieIoOVWBy5hmA": Argon2,
		"$2b$12$GnYOiVgjCBCxL0kDxZk77uIzJ1EiIeWb6ngWpFd1U.XBz3sY3F9Ye":                                      Bcrypt,
		"$pbkdf2-sha256$i=600000,l=32$nDleAc3B/8t8xpR3CgIfjw$E8RQZYEoPSlQYkxbyB1ivaclkgv3eHLGk8kwunBVB4U":   PBKDF2,
		"$scrypt$ln=17,r=8,p=1$UTnyi7imEWFFv2PqvuoPYQ$8N25VwacKxjx39abHjBWhb8jGfZHBSLEWjrtAbshiuU":          Scrypt,
	} {
		if got, err := scheme.Verify(t.Context(), hash, "a"); !got || err != nil {
			t.Errorf("%s: got %v, %v", hash, got, err)
		}
	}
}

// The costly ones would not end if they were computed.
func TestWrongCostlyAndEmptyHashesDoNotMatch(t *testing.T) {
	const tail = "$c2FsdHNhbHQ$8N25VwacKxjx39abHjBWhb8jGfZHBSLEWjrtAbshiuU"
	for hash, scheme := range map[string]Scheme{
		"$2b$04$GnYOiVgjCBCxL0kDxZk77uIzJ1EiIeWb6ngWpFd1U.XBz3sY3F9Ye": Bcrypt,
		"$pbkdf2-sha512$i=1" + tail:                                    PBKDF2,
		"$scrypt$ln=2,r=8,p=1" + tail:                                  Scrypt,
		"$2b$31$GnYOiVgjCBCxL0kDxZk77uIzJ1EiIeWb6ngWpFd1U.XBz3sY3F9Ye": Bcrypt,
		"$pbkdf2-sha256$i=99999999999" + tail:                          PBKDF2,
		"$pbkdf2-sha256$i=1$c2FsdHNhbHQ$":                              PBKDF2,
		"$scrypt$ln=40,r=8,p=1" + tail:                                 Scrypt,
		"$scrypt$ln=200,r=0,p=0" + tail:                                Scrypt,
	} {
		if got, err := scheme.Verify(t.Context(), hash, "a"); got || err != nil {
			t.Errorf("%s: got %v, %v", hash, got, err)
		}
	}
}
