package brain

// Authors have a table of their own, which the first lesson that has any creates.
// So a brain without it is still of the same version.

import (
	"context"
	"database/sql"
	"encoding/json"
)

const authorsTable = `CREATE TABLE IF NOT EXISTS authors
	(lesson TEXT NOT NULL, family TEXT NOT NULL, PRIMARY KEY (lesson, family)) STRICT`

// addAuthors adds a lesson's authors to any that the same text has already.
func addAuthors(ctx context.Context, tx *sql.Tx, l Lesson) error {
	for _, family := range l.Authors {
		if _, err := tx.ExecContext(ctx, authorsTable); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO authors VALUES (?, ?)`, l.Text, family); err != nil {
			return err
		}
	}
	return nil
}

func readAuthors(ctx context.Context, tx *sql.Tx, lessons []Lesson) error {
	var tables int
	err := tx.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_schema WHERE name = 'authors'`).Scan(&tables)
	if err != nil || tables == 0 {
		return err
	}
	for i := range lessons {
		var list []byte
		err := tx.QueryRowContext(ctx, `SELECT nullif(json_group_array(family ORDER BY family), '[]') FROM authors
			WHERE lesson = ?`, lessons[i].Text).Scan(&list)
		if err == nil && list != nil {
			err = json.Unmarshal(list, &lessons[i].Authors)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
