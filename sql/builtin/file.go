package builtin

import (
	"errors"

	"github.com/varodb/varo/sql/bucket"
	"github.com/varodb/varo/sql/value"
)

func init() {
	const (
		define = "DEFINE BUCKET b BACKEND 'memory'; "
		stored = define + `f"b:/a".put('x'); `
	)
	declare("file::bucket(file file) string", "The name of the file's bucket.",
		`(f"b:/a") => 'b'`, func(_ Env, a []value.Value) (value.Value, error) {
			name, _ := a[0].File()
			return value.String(name), nil
		})
	declare("file::key(file file) string", "The file's path within its bucket.",
		`(f"b:/a") => '/a'`, func(_ Env, a []value.Value) (value.Value, error) {
			_, key := a[0].File()
			return value.String(key), nil
		})
	declare("file::get(file file) option<bytes>", "The content of a file.",
		stored+`file::get(f"b:/a") => b"78"`, inBucket(func(b *bucket.Bucket, name string, a []value.Value) (value.Value, error) {
			data, found, err := b.Get(a[0])
			return choose(found, value.Bytes(data), value.None), err
		})).volatile()
	declare("file::head(file file) option<object>", "A file's pointer, size and time of last change, as `file`, `size` and `updated`.",
		stored+`file::head(f"b:/a").size => 1`, inBucket(func(b *bucket.Bucket, name string, a []value.Value) (value.Value, error) {
			info, found, err := b.Head(a[0])
			return choose(found, describeFile(name, info), value.None), err
		})).volatile()
	declare("file::exists(file file) bool", "Whether the file exists.",
		define+`file::exists(f"b:/a") => false`, inBucket(func(b *bucket.Bucket, _ string, a []value.Value) (value.Value, error) {
			found, err := b.Exists(a[0])
			return value.Bool(found), err
		})).volatile()
	declare("file::list(bucket string, options? object) array<object>", "Describes a bucket's files in order. Options: `prefix`, `start` (the key to go on after) and `limit`.",
		stored+`file::list('b').file => [f"b:/a"]`, inBucket(listFiles)).volatile()

	declare("file::put(file file, content any) none", "Writes a file. The content is cast to bytes.",
		define+`file::put(f"b:/a", 'x') => NONE`, putFile(bucket.Replace)).writes()
	declare("file::put_if_not_exists(file file, content any) none", "Writes a file unless it exists.",
		stored+`file::put_if_not_exists(f"b:/a", 'y'); <string> f"b:/a".get() => 'x'`, putFile(bucket.Keep)).writes()
	declare("file::copy(file file, target string|file) none", "Copies a file to a key of its bucket, or to a file of any bucket.",
		stored+`file::copy(f"b:/a", 'c'); f"b:/c".exists() => true`, copyFile(bucket.Replace)).writes()
	declare("file::copy_if_not_exists(file file, target string|file) none", "Copies a file, if it exists and the target does not.",
		stored+`file::copy_if_not_exists(f"b:/a", 'c'); f"b:/c".exists() => true`, copyFile(bucket.Keep)).writes()
	declare("file::rename(file file, key string) none", "Moves a file within its bucket.",
		stored+`file::rename(f"b:/a", 'c'); f"b:/a".exists() => false`, renameFile(bucket.Replace)).writes()
	declare("file::rename_if_not_exists(file file, key string) none", "Moves a file unless the target exists.",
		stored+`file::rename_if_not_exists(f"b:/a", 'a'); f"b:/a".exists() => true`, renameFile(bucket.Keep)).writes()
	declare("file::delete(file file) none", "Removes a file, if it exists.",
		stored+`file::delete(f"b:/a"); f"b:/a".exists() => false`, changing(func(_ Env, b *bucket.Bucket, _ string, a []value.Value) error {
			return b.Delete(a[0])
		})).writes()
}

func requireFiles(env Env) error {
	if !env.Capabilities().Experimental("files") {
		return errors.New("files need the experimental capability `files`")
	}
	return nil
}

// openBucket opens the bucket of a file pointer, or the one of a name.
func openBucket(env Env, of value.Value) (_ *bucket.Bucket, name string, err error) {
	if err := requireFiles(env); err != nil {
		return nil, "", err
	}
	if of.Kind() == value.KindFile {
		name, _ = of.File()
	} else {
		name = of.Str()
	}
	b, err := env.Bucket(name)
	return b, name, err
}

func inBucket(read func(b *bucket.Bucket, name string, a []value.Value) (value.Value, error)) body {
	return func(env Env, a []value.Value) (value.Value, error) {
		b, name, err := openBucket(env, a[0])
		if err != nil {
			return value.None, err
		}
		return read(b, name, a)
	}
}

// changing returns a body that writes to a bucket. No rollback undoes that, so
// the statement must not be run again after it.
func changing(write func(env Env, b *bucket.Bucket, name string, a []value.Value) error) body {
	return func(env Env, a []value.Value) (value.Value, error) {
		b, name, err := openBucket(env, a[0])
		if err != nil {
			return value.None, err
		}
		if err := env.Txn().BeforeEffect(); err != nil {
			return value.None, err
		}
		return value.None, write(env, b, name, a)
	}
}

func putFile(mode bucket.Overwrite) body {
	return changing(func(_ Env, b *bucket.Bucket, _ string, a []value.Value) error {
		content, err := value.Cast(a[1], &bytesType)
		if err != nil {
			return err
		}
		return b.Put(a[0], content.Bytes(), mode)
	})
}

func renameFile(mode bucket.Overwrite) body {
	return changing(func(_ Env, b *bucket.Bucket, name string, a []value.Value) error {
		return b.Rename(a[0], value.File(name, a[1].Str()), mode)
	})
}

func copyFile(mode bucket.Overwrite) body {
	return changing(func(env Env, source *bucket.Bucket, name string, a []value.Value) error {
		if a[1].Kind() == value.KindString {
			return source.Copy(a[0], value.File(name, a[1].Str()), mode)
		}
		target, targetName, err := openBucket(env, a[1])
		if err != nil {
			return err
		}
		if targetName == name {
			return source.Copy(a[0], a[1], mode)
		}
		data, found, err := source.Get(a[0])
		switch {
		case found:
			return target.Put(a[1], data, mode)
		case err == nil && mode == bucket.Replace:
			return invalid("the file %s does not exist", a[0])
		}
		return err
	})
}

func describeFile(bucketName string, info bucket.Info) value.Value {
	return value.Object(value.Fields{
		{Name: "file", Value: value.File(bucketName, info.Key)},
		{Name: "size", Value: value.Int(info.Size)},
		{Name: "updated", Value: value.Datetime(info.Updated)},
	})
}

func listFiles(b *bucket.Bucket, name string, a []value.Value) (value.Value, error) {
	options := itemOr(a, 1, value.None)
	var keys [2]string
	for i, option := range [...]string{"prefix", "start"} {
		switch v := options.Get(option); v.Kind() {
		case value.KindNone:
		case value.KindString:
			_, keys[i] = value.File(name, v.Str()).File()
		default:
			return value.None, invalid("the option %s must be a string", option)
		}
	}
	files, err := b.List(keys[0], keys[1])
	if v := options.Get("limit"); !v.IsNone() {
		limit, ok := wholeNumber(v)
		if !ok {
			return value.None, invalid("the option limit must be a whole number")
		}
		files = files[:min(uint64(limit), uint64(len(files)))] // A negative limit is none.
	}
	return mapItems(files, func(info bucket.Info) value.Value { return describeFile(name, info) }), err
}
