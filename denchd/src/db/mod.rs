//! SQLite: one writer that commits queued jobs together, and readers that never wait for it.

mod sql;
mod values;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proto::{Code, Error, Result};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rusqlite::functions::FunctionFlags;
use rusqlite_migration::{M, Migrations};
pub use sql::{Row, Sql};
pub use values::{Json, Param};
pub use writer::Transaction;
use writer::Writer;

const MIGRATIONS: &[M] = &[M::up(include_str!("migrations/1.sql"))];

/// Each idle reader keeps its page cache, so a burst must not leave many behind.
const IDLE_READERS: usize = 4;

pub struct Db {
    readers: Arc<Readers>,
    writer: Writer,
}

impl Db {
    /// Opens the database and brings it up to date. Only the holder of the daemon's lock may.
    pub fn open(path: &Path) -> Result<Self> {
        let mut connection = connect(path)?;
        migrate(&mut connection, MIGRATIONS)
            .map_err(|error| error.next(format!("It is {}.", path.display())))?;
        let readers = Arc::new(Readers { path: path.to_owned(), idle: Mutex::default() });
        Ok(Self { readers, writer: Writer::start(connection) })
    }

    /// Runs a query that touches few rows, on this thread: a hop to another would cost more than it.
    pub fn read<T>(&self, query: impl FnOnce(Sql) -> Result<T>) -> Result<T> {
        self.readers.read(query)
    }

    /// Runs a query that may take long, away from the threads that answer requests.
    pub async fn scan<T: Send + 'static>(
        &self,
        query: impl FnOnce(Sql) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let readers = self.readers.clone();
        tokio::task::spawn_blocking(move || readers.read(query)).await.map_err(Error::internal)?
    }

    /// Queues a job at once, and resolves when its changes are on disk. A job that fails changes nothing.
    pub fn write<T, F>(&self, job: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Transaction) -> Result<T> + Send + 'static,
    {
        self.writer.submit(job)
    }

    /// Writes a consistent copy into an empty file, while others go on writing.
    pub async fn copy_to(&self, file: PathBuf) -> Result<()> {
        let path = self.readers.path.clone();
        let copy =
            move || Sql::new(&connect(&path)?).run("VACUUM INTO ?1", &[&file.to_string_lossy().as_ref()]);
        tokio::task::spawn_blocking(copy).await.map_err(Error::internal)?.map(drop)
    }

    /// Finishes the queued jobs and folds the write-ahead log into the main file.
    pub fn close(&self) {
        self.readers.idle.lock().clear();
        self.writer.stop();
    }
}

struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
}

impl Readers {
    fn read<T>(&self, query: impl FnOnce(Sql) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let connection = idle.map_or_else(|| self.open(), Ok)?;
        let sql = Sql::new(&connection);
        // One snapshot for the whole query, however many statements it has.
        sql.run("BEGIN", &[])?;
        let answer = query(sql);
        if sql.run("ROLLBACK", &[]).is_ok() {
            let mut idle = self.idle.lock();
            if idle.len() < IDLE_READERS {
                idle.push(connection);
            }
        }
        answer
    }

    fn open(&self) -> Result<Connection> {
        let connection = connect(&self.path)?;
        connection
            .execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -512")
            .map_err(storage_failed)?;
        Ok(connection)
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let open = || -> rusqlite::Result<_> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(Duration::from_secs(5))?;
        connection.set_prepared_statement_cache_capacity(128);
        // Otherwise SQLite plans many statements anew for each value that is bound.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;
             PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216",
        )?;
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
        connection.create_scalar_function("holds_words", 2, flags, |call| {
            let text = call.get_raw(0).as_str()?.to_lowercase();
            let words = call.get_or_create_aux(1, |words| words.as_str().map(str::to_lowercase))?;
            Ok(words.split_whitespace().all(|word| text.contains(word)))
        })?;
        Ok(connection)
    };
    open().map_err(storage_failed)
}

fn migrate(connection: &mut Connection, migrations: &[M]) -> Result<()> {
    let version: Option<usize> = Sql::new(connection).value("PRAGMA user_version", &[])?;
    if version > Some(migrations.len()) {
        let error = Error::new(
            Code::StorageFailed,
            "The database was written by a newer Dench, and was left untouched.",
        );
        return Err(error.next("Install the newer Dench again, or restore a backup made by this one."));
    }
    connection.pragma_update(None, "journal_mode", "WAL").map_err(storage_failed)?;
    Migrations::from_slice(migrations).to_latest(connection).map_err(|cause| {
        Error::new(
            Code::StorageFailed,
            format!("The database could not be upgraded, and keeps its data: {cause}"),
        )
    })
}

fn storage_failed(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::StorageFailed, format!("The database failed: {cause}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_migration_leaves_the_old_data() {
        let folder = tempfile::tempdir().unwrap();
        let mut connection = connect(&folder.path().join("dench.db")).unwrap();
        migrate(&mut connection, MIGRATIONS).unwrap();
        Sql::new(&connection).run("INSERT INTO workspaces VALUES (1, 'ws_1', 'kept', 'Kept')", &[]).unwrap();

        let broken =
            [MIGRATIONS, &[M::up("DELETE FROM workspaces"), M::up("SELECT * FROM missing")]].concat();
        assert_eq!(migrate(&mut connection, &broken).unwrap_err().code, Code::StorageFailed);

        migrate(&mut connection, MIGRATIONS).unwrap();
        let slug: Option<String> = Sql::new(&connection).value("SELECT slug FROM workspaces", &[]).unwrap();
        assert_eq!(slug.as_deref(), Some("kept"));
    }
}
