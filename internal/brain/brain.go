// Package brain keeps lessons in a SQLite file and searches them.
//
// Each operation opens the file, makes one transaction and closes it, so runs
// that never recall pay nothing, and any number of processes can share a brain.
package brain

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// DefaultReward is the reward of a lesson that states none.
const DefaultReward = 0.5

// ErrBadLesson is wrapped by the error for a lesson that cannot be kept.
var ErrBadLesson = errors.New("a reward is a number from 0 to 1")

// A Lesson is something worth telling a later run.
type Lesson struct {
	Text   string  `json:"text"`
	Reward float64 `json:"reward"`
	Domain string  `json:"domain"`

	Authors []string `json:"authors,omitempty"` // the model families that wrote it
}

// A Brain is the path of a store, which need not exist until it is taught.
type Brain string

// At returns the brain at path, or if that is "", the project's own.
func At(root, path string) Brain {
	if path == "" {
		path = filepath.Join(root, stateDirectory, "brain.db")
	}
	return Brain(path)
}

// Teach keeps all of the lessons or none, and returns how many were new. A text
// that is blank or already there is passed over.
func (b Brain) Teach(ctx context.Context, lessons []Lesson) (stored int, err error) {
	for i, l := range lessons {
		if !(0 <= l.Reward && l.Reward <= 1) {
			return 0, fmt.Errorf("lesson %d has the reward %v, but %w", i+1, l.Reward, ErrBadLesson)
		}
	}
	err = b.write(ctx, func(tx *sql.Tx) error {
		for _, l := range lessons {
			if strings.TrimSpace(l.Text) == "" {
				continue
			}
			if err := addAuthors(ctx, tx, l); err != nil {
				return err
			}
			var id int64
			err := tx.QueryRowContext(ctx,
				`INSERT INTO lessons (text, reward, domain) VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING id`,
				l.Text, l.Reward, l.Domain).Scan(&id)
			if err == nil {
				stored++
				_, err = tx.ExecContext(ctx, `INSERT INTO search (rowid, words) VALUES (?, ?)`, id,
					indexed(l.Text+" "+l.Domain))
			}
			if err != nil && !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return stored, nil
}

// Recall returns the best lessons that have any of the query's words. A reward
// of 1 counts five times as much as one of 0.
func (b Brain) Recall(ctx context.Context, query string, limit int) ([]Lesson, error) {
	match := anyOf(query)
	if match == "" {
		return nil, nil
	}
	// A better match has a more negative bm25.
	return b.query(ctx, `SELECT text, reward, domain FROM search JOIN lessons ON id = search.rowid
		WHERE search MATCH ? ORDER BY bm25(search) * (0.25 + reward), id LIMIT ?`, match, max(limit, 0))
}

// All returns every lesson, oldest first.
func (b Brain) All(ctx context.Context) ([]Lesson, error) {
	return b.query(ctx, `SELECT text, reward, domain FROM lessons ORDER BY id`)
}

func (b Brain) query(ctx context.Context, query string, args ...any) (lessons []Lesson, err error) {
	err = b.read(ctx, func(tx *sql.Tx) error {
		rows, err := tx.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var l Lesson
			if err := rows.Scan(&l.Text, &l.Reward, &l.Domain); err != nil {
				return err
			}
			lessons = append(lessons, l)
		}
		if err := rows.Err(); err != nil {
			return err
		}
		return readAuthors(ctx, tx, lessons)
	})
	return lessons, err
}
