-- As much of a federation store as Hadoop 3.4's RMs, Router and store class call in the tests.
-- Hadoop fixes the names of the tables, columns, procedures and parameters.

CREATE TABLE membership (
    subClusterId VARCHAR(256) PRIMARY KEY,
    amRMServiceAddress VARCHAR(256) NOT NULL, clientRMServiceAddress VARCHAR(256) NOT NULL,
    rmAdminServiceAddress VARCHAR(256) NOT NULL, rmWebServiceAddress VARCHAR(256) NOT NULL,
    lastHeartBeat DATETIME NOT NULL, state VARCHAR(32) NOT NULL,
    lastStartTime BIGINT, capability VARCHAR(6000)
);
CREATE TABLE policies (
    queue VARCHAR(256) PRIMARY KEY, policyType VARCHAR(256) NOT NULL, params VARBINARY(32768)
);
CREATE TABLE applicationsHomeSubCluster (
    applicationId VARCHAR(64) PRIMARY KEY, homeSubCluster VARCHAR(256) NOT NULL,
    createTime DATETIME NOT NULL, applicationContext BLOB
);
CREATE TABLE sequenceTable (sequenceName VARCHAR(255) PRIMARY KEY, nextVal BIGINT NOT NULL);

CREATE PROCEDURE sp_getSubClusters() SELECT * FROM membership;
CREATE PROCEDURE sp_getPoliciesConfigurations() SELECT * FROM policies;

CREATE PROCEDURE sp_getSubCluster(
    subClusterId_IN TEXT, OUT amRMServiceAddress_OUT TEXT, OUT clientRMServiceAddress_OUT TEXT,
    OUT rmAdminServiceAddress_OUT TEXT, OUT rmWebServiceAddress_OUT TEXT,
    OUT lastHeartBeat_OUT DATETIME, OUT state_OUT TEXT, OUT lastStartTime_OUT BIGINT,
    OUT capability_OUT TEXT)
SELECT * FROM membership WHERE subClusterId = subClusterId_IN INTO
    @id, amRMServiceAddress_OUT, clientRMServiceAddress_OUT, rmAdminServiceAddress_OUT,
    rmWebServiceAddress_OUT, lastHeartBeat_OUT, state_OUT, lastStartTime_OUT, capability_OUT;

CREATE PROCEDURE sp_getPolicyConfiguration(
    queue_IN TEXT, OUT policyType_OUT TEXT, OUT params_OUT VARBINARY(32768))
SELECT * FROM policies WHERE queue = queue_IN INTO @queue, policyType_OUT, params_OUT;

CREATE PROCEDURE sp_getApplicationHomeSubCluster(
    applicationId_IN TEXT, OUT homeSubCluster_OUT TEXT, OUT createTime_OUT DATETIME,
    OUT applicationContext_OUT BLOB)
SELECT * FROM applicationsHomeSubCluster WHERE applicationId = applicationId_IN INTO
    @id, homeSubCluster_OUT, createTime_OUT, applicationContext_OUT;

CREATE PROCEDURE sp_getApplicationsHomeSubCluster(limit_IN INT, homeSubCluster_IN TEXT)
SELECT * FROM applicationsHomeSubCluster WHERE homeSubCluster_IN IN ('', homeSubCluster)
LIMIT limit_IN;

-- The Router reads a key back only on the connection that has just added it.
CREATE PROCEDURE sp_addMasterKey(keyId_IN BIGINT, masterKey_IN TEXT, OUT rowCount_OUT INT)
SET @key = masterKey_IN, rowCount_OUT = 1;
CREATE PROCEDURE sp_getMasterKey(keyId_IN BIGINT, OUT masterKey_OUT VARCHAR(1024))
SET masterKey_OUT = @key;

-- Without a stored version, Hadoop takes the store for one of its own.
CREATE PROCEDURE sp_storeVersion(fedVersion_IN BLOB, versionComment_IN TEXT, OUT rowCount_OUT INT)
SET rowCount_OUT = 1;
CREATE PROCEDURE sp_getVersion(OUT fedVersion_OUT VARBINARY(1024), OUT versionComment_OUT TEXT)
SET fedVersion_OUT = NULL;

DELIMITER $$

-- These two replace a row in two transactions, as a site's procedures do.
CREATE PROCEDURE sp_registerSubCluster(
    subClusterId_IN TEXT, amRMServiceAddress_IN TEXT, clientRMServiceAddress_IN TEXT,
    rmAdminServiceAddress_IN TEXT, rmWebServiceAddress_IN TEXT, state_IN TEXT,
    lastStartTime_IN BIGINT, capability_IN TEXT, OUT rowCount_OUT INT)
BEGIN
    DELETE FROM membership WHERE subClusterId = subClusterId_IN;
    INSERT membership VALUES (
        subClusterId_IN, amRMServiceAddress_IN, clientRMServiceAddress_IN, rmAdminServiceAddress_IN,
        rmWebServiceAddress_IN, UTC_TIMESTAMP(), state_IN, lastStartTime_IN, capability_IN);
    SET rowCount_OUT = ROW_COUNT();
END $$

CREATE PROCEDURE sp_setPolicyConfiguration(
    queue_IN TEXT, policyType_IN TEXT, params_IN BLOB, OUT rowCount_OUT INT)
BEGIN
    DELETE FROM policies WHERE queue = queue_IN;
    INSERT policies VALUES (queue_IN, policyType_IN, params_IN);
    SET rowCount_OUT = ROW_COUNT();
END $$

CREATE PROCEDURE sp_deregisterSubCluster(subClusterId_IN TEXT, state_IN TEXT, OUT rowCount_OUT INT)
BEGIN
    UPDATE membership SET state = state_IN WHERE subClusterId = subClusterId_IN;
    SET rowCount_OUT = ROW_COUNT();
END $$

CREATE PROCEDURE sp_subClusterHeartbeat(
    subClusterId_IN TEXT, state_IN TEXT, capability_IN TEXT, OUT rowCount_OUT INT)
BEGIN
    UPDATE membership SET lastHeartBeat = UTC_TIMESTAMP(), state = state_IN,
        capability = capability_IN
    WHERE subClusterId = subClusterId_IN;
    SET rowCount_OUT = ROW_COUNT();
END $$

CREATE PROCEDURE sp_addApplicationHomeSubCluster(
    applicationId_IN TEXT, homeSubCluster_IN TEXT, applicationContext_IN BLOB,
    OUT storedHomeSubCluster_OUT TEXT, OUT rowCount_OUT INT)
BEGIN
    INSERT IGNORE applicationsHomeSubCluster
    VALUES (applicationId_IN, homeSubCluster_IN, UTC_TIMESTAMP(), applicationContext_IN);
    SET rowCount_OUT = ROW_COUNT();
    SET storedHomeSubCluster_OUT = (
        SELECT homeSubCluster FROM applicationsHomeSubCluster WHERE applicationId = applicationId_IN);
END $$

CREATE PROCEDURE sp_deleteApplicationHomeSubCluster(applicationId_IN TEXT, OUT rowCount_OUT INT)
BEGIN
    DELETE FROM applicationsHomeSubCluster WHERE applicationId = applicationId_IN;
    SET rowCount_OUT = ROW_COUNT();
END $$
