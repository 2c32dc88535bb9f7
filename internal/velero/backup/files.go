package backup

import (
	"io"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
)

// file is one of a backup's files.
type file struct{ suffix, downloadKind string }

var (
	archiveFile    = file{".tar.gz", "BackupContents"}
	volumeInfoFile = file{"-volumeinfo.json.gz", "BackupVolumeInfos"}
	snapshotsFile  = file{"-volumesnapshots.json.gz", "BackupVolumeSnapshots"}
	podVolumesFile = file{"-podvolumebackups.json.gz", ""}
)

// opener gives fs.ErrNotExist for a file that the backup lacks.
type opener func(file) (io.ReadCloser, error)

func read(name string, open opener, table *makers.Table) (*Backup, error) {
	archive, err := open(archiveFile)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	b := &Backup{Name: name}
	if err := b.readArchive(archive, foldersFor(table)); err != nil {
		return nil, err
	}
	b.Volumes, err = readVolumes(open)
	return b, err
}
