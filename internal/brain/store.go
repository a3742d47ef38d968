package brain

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver
)

const (
	stateDirectory = ".dzplan"
	applicationID  = 0x647a6272 // "dzbr"

	// version counts changes to the tables and to how [indexed] cuts a text.
	version = 1

	tables = `
		CREATE TABLE lessons (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE, reward REAL NOT NULL, domain TEXT NOT NULL) STRICT;
		CREATE VIRTUAL TABLE search USING fts5(words, content='', contentless_delete=1, tokenize='porter unicode61 remove_diacritics 2');
		CREATE TRIGGER forget AFTER DELETE ON lessons BEGIN DELETE FROM search WHERE rowid = old.id; END;
		PRAGMA application_id = %d;
		PRAGMA user_version = %d;`
)

// read runs f in a transaction, unless the brain has never been taught.
func (b Brain) read(ctx context.Context, f func(*sql.Tx) error) error {
	if _, err := os.Stat(string(b)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return b.transact(ctx, "deferred", func(tx *sql.Tx, blank bool) error {
		if blank {
			return nil
		}
		return f(tx)
	})
}

// write runs f in a transaction, creating the brain if need be.
func (b Brain) write(ctx context.Context, f func(*sql.Tx) error) error {
	dir := filepath.Dir(string(b))
	err := os.MkdirAll(dir, 0o700)
	ignore := filepath.Join(dir, ".gitignore")
	if _, missing := os.Stat(ignore); err == nil && missing != nil && filepath.Base(dir) == stateDirectory {
		err = os.WriteFile(ignore, []byte("*\n"), 0o600)
	}
	if err != nil {
		return fmt.Errorf("brain %s: %w", b, err)
	}
	// Locking from the start lets writers queue instead of deadlocking.
	return b.transact(ctx, "immediate", func(tx *sql.Tx, blank bool) error {
		if blank {
			if _, err := tx.ExecContext(ctx, fmt.Sprintf(tables, applicationID, version)); err != nil {
				return err
			}
		}
		return f(tx)
	})
}

func (b Brain) transact(ctx context.Context, lock string, f func(tx *sql.Tx, blank bool) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("brain %s: %w", b, err)
		}
	}()
	path, err := filepath.Abs(string(b))
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New("it is a directory; name a file, such as brain.db inside it")
	}
	address := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_pragma=busy_timeout(60000)&_txlock=" + lock,
	}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	blank, err := identify(ctx, tx)
	if err == nil {
		err = f(tx, blank)
	}
	if err != nil {
		_ = tx.Rollback() // closing would do it too
		return err
	}
	return tx.Commit()
}

// identify refuses a database that is not a brain of this version, and reports
// whether it is still blank.
func identify(ctx context.Context, tx *sql.Tx) (blank bool, err error) {
	var id, has, objects int
	err = tx.QueryRowContext(ctx, `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&id, &has, &objects)
	switch {
	case err != nil:
		return false, err
	case id == 0 && objects == 0:
		return true, nil
	case id != applicationID:
		return false, errors.New("it is another program's database; name a different file with --brain")
	case has != version:
		return false, fmt.Errorf("its format is version %d, and this dzplan reads version %d; upgrade dzplan",
			has, version)
	}
	return false, nil
}
