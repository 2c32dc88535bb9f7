package v1alpha1

// Extent says how much of the answer is wanted.
type Extent struct {
	// policyOnly leaves out Kubernetes' own admission: validation, limits and quota.
	// +optional
	PolicyOnly bool `json:"policyOnly,omitempty"`
	// outlook asks what becomes of the claim once it is admitted.
	// +optional
	Outlook bool `json:"outlook,omitempty"`
	// complete says that the claim is a whole manifest, so that a missing required field is Invalid.
	// Otherwise, what the claim leaves out is not judged.
	// +optional
	Complete bool `json:"complete,omitempty"`
}

// Outlook says whether an admitted claim gets its volume or devices. It knows nothing of a Pod's
// other needs, or of room in the storage system.
type Outlook struct {
	// state is Ready, Waiting, Stuck or Unknown.
	State OutlookState `json:"state"`
	// reason is a stable name for the cause.
	Reason OutlookReason `json:"reason"`
	// message says what will happen or what to change.
	Message string `json:"message"`
}

// Is reports whether there is an outlook, and it has the state.
func (o *Outlook) Is(state OutlookState) bool { return o != nil && o.State == state }

// OutlookState sums an outlook up.
type OutlookState string

// The states.
const (
	// Ready claims bind, are handed to a provisioner or can be allocated, perhaps only once a Pod uses them.
	Ready OutlookState = "Ready"
	// Waiting claims are held up by something that passes by itself.
	Waiting OutlookState = "Waiting"
	// Stuck claims stay Pending until someone acts.
	Stuck OutlookState = "Stuck"
	// Unknown means that it cannot be told.
	Unknown OutlookState = "Unknown"
)

// OutlookReason is a stable name for the cause of an outlook.
type OutlookReason string

// The reasons for Ready. docs/reasons.md explains every reason.
const (
	OutlookInPlace           OutlookReason = "InPlace"
	OutlookVolumeAvailable   OutlookReason = "VolumeAvailable"
	OutlookDataSourceIgnored OutlookReason = "DataSourceIgnored"
	OutlookProvisioned       OutlookReason = "Provisioned"
	OutlookDevicesAvailable  OutlookReason = "DevicesAvailable"
)

// The reasons for Waiting.
const (
	OutlookDataSourceNotReady OutlookReason = "DataSourceNotReady"
	OutlookDevicesInUse       OutlookReason = "DevicesInUse"
	OutlookNoDevicesOffered   OutlookReason = "NoDevicesOffered"
)

// The reasons for Stuck.
const (
	OutlookClassNotFound      OutlookReason = "ClassNotFound"
	OutlookNoStorageClass     OutlookReason = "NoStorageClass"
	OutlookVolumeMissing      OutlookReason = "VolumeMissing"
	OutlookVolumeTooSmall     OutlookReason = "VolumeTooSmall"
	OutlookVolumeMismatch     OutlookReason = "VolumeMismatch"
	OutlookVolumeReleased     OutlookReason = "VolumeReleased"
	OutlookVolumeReserved     OutlookReason = "VolumeReserved"
	OutlookVolumeInUse        OutlookReason = "VolumeInUse"
	OutlookVolumeGuarded      OutlookReason = "VolumeGuarded"
	OutlookNoVolumeSelected   OutlookReason = "NoVolumeSelected"
	OutlookNoVolumeLeft       OutlookReason = "NoVolumeLeft"
	OutlookDataSourceNotFound OutlookReason = "DataSourceNotFound"
	OutlookDataSourceTooLarge OutlookReason = "DataSourceTooLarge"
	OutlookNoDeviceSelected   OutlookReason = "NoDeviceSelected"
	OutlookNotEnoughDevices   OutlookReason = "NotEnoughDevices"
	OutlookAllocationFails    OutlookReason = "AllocationFails"
	OutlookClaimMissing       OutlookReason = "ClaimMissing"
)

// The reasons for Unknown.
const (
	OutlookStateIncomplete   OutlookReason = "StateIncomplete"
	OutlookForeignDataSource OutlookReason = "ForeignDataSource"
	OutlookFeatureUnknown    OutlookReason = "FeatureUnknown"
	OutlookWithheld          OutlookReason = "Withheld"
	OutlookSearchTooCostly   OutlookReason = "SearchTooCostly"
)

// LacksItsData reports whether the claim gets a volume, but not the data that it asks for. o may be nil.
func (o *Outlook) LacksItsData() bool { return o != nil && o.Reason == OutlookDataSourceIgnored }
